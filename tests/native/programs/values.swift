// Enums in one word, large results and errors, casts, coroutines, weak references and growing types.
@_silgen_name("putchar") @discardableResult func putByte(_ c: Int32) -> Int32

func emitDigits(_ n: Int) {
    if n >= 10 { emitDigits(n / 10) }
    putByte(Int32(_truncatingBits: UInt(bitPattern: 48 + n % 10)))
}
func emit(_ n: Int) {
    if n < 0 { putByte(45) }
    emitDigits(n < 0 ? 0 - n : n)
    putByte(10)
}

func emit(_ b: Bool) { emit(b ? 1 : 0) }
final class Tag { let id: Int; init(_ id: Int) { self.id = id }; deinit { emit(-id) } }
final class Empty {}
indirect enum Shape { case none, other, one(Tag), two(Shape, Shape), three(Int) }
enum Pet { case cat(Tag), dog(Empty), fish }
struct Weak { weak var tag: Tag? }
protocol Sized { var size: Int { get } }
struct Unit: Sized { var size: Int { 1 } }
struct Doubled<T: Sized>: Sized { let inner: T; var size: Int { 2 * inner.size } }
extension Sized { func doubled() -> any Sized { Doubled(inner: self) } }
@inline(never) func hide<T>(_ x: T) -> T { x }
func weigh(_ s: Shape?) -> Int { switch s { case nil: 0; case .some(.none): 1; case .other?: 2; case .one(let t)?: t.id; case let .two(a, b)?: weigh(a) + weigh(b); case .three(let n)?: n } }
func nest<T: Sized>(_ t: T, _ n: Int) -> Int { n == 0 ? t.size : nest(Doubled(inner: t), n - 1) }
struct Big { var a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8.5; var t: Tag }
struct Wide: Error { var a: Int, t: Tag }
@inline(never) func big(_ n: Int) throws(Wide) -> Big { if n == 0 { throw Wide(a: 9, t: Tag(20)) }; return Big(t: Tag(n)) }
@inline(never) func attempt(_ f: (Int) throws -> Big) -> Int { (try? f(21).g) ?? 0 }
final class Cell<T> { var value: T; var pad = 3; init(_ v: T) { value = v } }
func wrap(_ s: some Sized) -> Int { let c = Cell(s); return c.pad + c.value.size }
class Base { var kept = Tag(30); unowned var owner: Tag? = nil; var id: Int { _read { yield kept.id } _modify { var n = kept.id; yield &n; kept = Tag(n) } } }
final class Derived: Base, Sized { var size: Int { 8 } }
indirect enum Packed { case end, node(Bool, Packed, Int8, Pet, Bool, Packed) }
func total(_ p: Packed) -> Int { guard case let .node(a, l, n, _, b, r) = p else { return 0 }; return (a ? 100 : 0) + (b ? 10 : 0) + Int(n) + total(l) + total(r) }
func run() {
    emit(weigh(hide(nil))); emit(weigh(hide(Shape.none))); emit(weigh(hide(.two(.two(.other, .one(Tag(3))), .three(40)))))
    var pet = hide(Pet.cat(Tag(4))); if case .cat(let t) = pet { emit(t.id) }; pet = hide(.dog(Empty())); if case .dog = pet { emit(5) }
    let w: Weak? = hide(Weak(tag: nil)); emit(w != nil)
    var s: any Sized = Unit(); s = s.doubled().doubled(); emit(s.size); emit(wrap(s)); emit(nest(Unit(), 9))
    do { emit(try big(6).f); emit(try big(0).a) } catch { emit(error.a) }
    emit(attempt { Big(t: Tag($0)) }); emit(attempt { try big($0 - 21) })
    let base: Base = hide(Derived()); base.id += 1; base.owner = base.kept; emit(base.id + base.owner!.id)
    emit((base as Any as? any Sized)?.size ?? 0); emit((hide((1, Tag(7))) as Any as? (Int?, Any)) != nil); emit(s is Unit)
    var held: Weak; do { let t = Tag(8); held = Weak(tag: t); emit(held.tag != nil) }; emit(held.tag == nil)
    emit(total(hide(.node(true, .node(false, .end, 2, .cat(Tag(9)), true, .end), 3, .cat(Tag(10)), false, .end))))
    var i = 0; for k in 0..<10 { i += k }; emit(i)
}
run()
