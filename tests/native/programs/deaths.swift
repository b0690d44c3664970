// The order of deinitializers, through superclasses, chains, trees and back references.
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
final class Tag { var id: Int; init(_ id: Int) { self.id = id }; deinit { emit(-id) } }
@inline(never) func hide<T>(_ x: T) -> T { x }
class A { var a = Tag(1); deinit { emit(a.id + 100); a = Tag(2) } }
class B<T>: A { var t: T; var b = Tag(3); init(_ t: T) { self.t = t }; deinit { emit(200); if b.id > 2 { b = Tag(4) } } }
final class C: B<(Tag, Bool, Tag)> { var next: C?; var flag = true; var c = Tag(7); deinit { emit(300) } }
final class Kid { unowned(unsafe) var parent: Mom? = nil; deinit { _ = Tag(50); emit(parent!.n) } }
final class Mom { var n = 77; var kid = Kid() }
final class Peer { weak var up: Peer?; var l: Peer?, r: Peer?; let id: Int; init(_ id: Int) { self.id = id }; deinit { emit(id); emit(up == nil) } }
func peers(_ d: Int, _ id: Int) -> Peer? { if d == 0 { return nil }; let p = Peer(id); p.l = peers(d - 1, id * 2); p.r = peers(d - 1, id * 2 + 1); p.l?.up = p; p.r?.up = p; return p }
indirect enum T3 { case leaf, node(T3, Tag, T3, Tag, T3) }
func t3(_ d: Int, _ n: Int) -> T3 { d == 0 ? .leaf : .node(t3(d - 1, n * 10 + 1), Tag(n), t3(d - 1, n * 10 + 2), Tag(n + 5), t3(d - 1, n * 10 + 3)) }
class L { var next: L?; let t: Tag; init(_ n: L?, _ i: Int) { next = n; t = Tag(i) } }
final class M: L { let u = Tag(60) }
func run() {
    do { let c = C((Tag(5), true, Tag(6))); c.next = C((Tag(8), false, Tag(9))); emit(c.t.1) }
    do { let m = Mom(); m.kid.parent = m }
    _ = hide(peers(3, 1)); _ = hide(t3(2, 1))
    _ = hide(L(M(L(M(nil, 61), 62), 63), 64))
}
run()
