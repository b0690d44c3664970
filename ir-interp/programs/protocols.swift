// Generic code through witness tables: associated types, conditional and class conformances, opaque results.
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
protocol Source { associatedtype Item; mutating func next() -> Item?; static var name: Int { get } }
extension Source {
    static var name: Int { 0 }
    mutating func count() -> Int { var n = 0; while next() != nil { n += 1 }; return n }
    func map<U>(_ f: @escaping (Item) -> U) -> Mapped<Self, U> { Mapped(base: self, f: f) }
}
struct Count: Source { var at: Int; mutating func next() -> Int? { at -= 1; return at < 0 ? nil : at }; static var name: Int { 5 } }
struct Mapped<S: Source, U>: Source { var base: S; let f: (S.Item) -> U
    mutating func next() -> U? { if let x = base.next() { return f(x) }; return nil } }
protocol Weighed { var weight: Int { get }; func with<T: Weighed>(_ other: T) -> Int }
extension Weighed { func with<T: Weighed>(_ other: T) -> Int { weight * 100 + other.weight } }
extension Int: Weighed { var weight: Int { self } }
extension Tag: Weighed { var weight: Int { id } }
extension Optional: Weighed where Wrapped: Weighed { var weight: Int { if let x = self { return x.weight + 1 }; return 0 } }
struct Pair<A, B> { var a: A; var b: B; struct Inner<C> { var a: A; var c: C } }
extension Pair: Weighed where A: Weighed, B: Weighed { var weight: Int { a.with(b) } }
extension Pair.Inner: Weighed where C: Weighed { var weight: Int { c.weight + 3 } }
protocol Maker { init(seed: Int); func twin() -> Self; var seed: Int { get set } }
class Base<T>: Maker, Weighed {
    var seed: Int; var item: T?
    required init(seed: Int) { self.seed = seed }
    func twin() -> Self { let make = { Self(seed: self.seed + 1) }; return make() }
    var weight: Int { seed }
    func pick<U>(_ u: U, _ t: T) -> (U, T) { (u, t) }
    func size(_ x: Int) -> Int { 1 }
    func size(_ x: Bool) -> Int { 2 }
    class func kind() -> Int { 10 }
}
class Middle<X, Y>: Base<(Y, X)> {
    override var weight: Int { seed * 2 }
    override func pick<U>(_ u: U, _ t: (Y, X)) -> (U, (Y, X)) { emit(77); return super.pick(u, t) }
    override func size(_ x: Bool) -> Int { 3 }
}
final class Leaf: Middle<Int, Tag> { override class func kind() -> Int { super.kind() + 1 } }
func total<S: Source>(_ s: S) -> Int where S.Item: Weighed { var s = s, n = S.name; while let x = s.next() { n += x.weight }; return n }
func make<M: Maker>(_: M.Type) -> M { var m = M(seed: 4).twin(); m.seed += 10; return m }
func secret(_ n: Int) -> some Weighed { Pair(a: n, b: Tag(n)) }
func wrapped<T: Weighed>(_ t: T) -> some Weighed { Pair(a: t, b: 2) }
func open(_ w: any Weighed) -> Int { func inner<W: Weighed>(_ w: W) -> Int { Pair(a: w, b: Optional(w)).weight }; return inner(w) }
struct Outer { final class Node { var v = 3; deinit { emit(31) } } }
struct Other { class Node { var v = 4; func get() -> Int { v }; deinit { emit(41) } } }
func run() {
    emit(total(Count(at: 4))); emit(total(Count(at: 3).map { Tag($0 + 1) }.map { Pair(a: $0, b: 1) }))
    var c = Count(at: 6).map { $0 > 2 }; emit(c.count())
    emit(Pair<Bool, Int>.Inner(a: true, c: 4).with(Optional(5)))
    let leaf = make(Leaf.self); emit(leaf.with(1)); emit(type(of: leaf as Base<(Tag, Int)>).kind())
    let base: Base<(Tag, Int)> = leaf
    emit(base.pick(8, (Tag(6), 2)).1.0.id); emit(base.size(1)); emit(base.size(true))
    let middle: Middle<Int, Tag> = leaf; emit(middle.size(true)); emit(middle.size(0)); emit(middle.weight)
    emit(secret(9).weight); emit(wrapped(secret(3)).weight); emit(open(7)); emit(open(Tag(12))); emit(open(Pair(a: Pair(a: 1, b: 2), b: Pair(a: Tag(3), b: 4))))
    let kind: any Maker.Type = Middle<Int, Int>.self; emit(kind.init(seed: 20).twin().seed)
    emit(Outer.Node().v); emit(Other.Node().get())
}
run()
