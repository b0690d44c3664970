// Chains of every kind, and tail calls, which must all fit a small stack.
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

let links = 100_000
var deaths = 0
final class Item { deinit { deaths += 1 } }
indirect enum Cons { case end, more(Item, Cons) }
indirect enum Snoc { case end, more(Snoc, Item) }
enum Term { case number(Int); indirect case sum(Term, Term), negated(Term) }
final class Link { let next: Link?; let item = Item(); init(_ next: Link?) { self.next = next } }
final class Noisy { let next: Noisy?; init(_ next: Noisy?) { self.next = next }; deinit { deaths += 1 } }
final class Tree { var left: Tree?, right: Tree?; weak var parent: Tree?; init(_ left: Tree?) { self.left = left; left?.parent = self } }
final class Ping { let pong: Pong?; init(_ pong: Pong?) { self.pong = pong }; deinit { deaths += 1 } }
final class Pong { let ping: Ping?; init(_ ping: Ping?) { self.ping = ping } }
protocol Chain {}
struct End: Chain {}
struct Next: Chain { let rest: any Chain }

@inline(never) func build<T>(_ start: T, _ grow: (T) -> T) {
    var chain = start, length = 0
    while length < links { chain = grow(chain); length += 1 }
}
struct Odd: Error {}
func down(_ n: Int, _ sum: Int) throws -> Int { if n == 0 { return sum }; return try across(n - 1, sum + 2) }
func across(_ n: Int, _ sum: Int) throws -> Int { if n == 0 { throw Odd() }; return try down(n - 1, sum + 1) }

func run() {
    build(Cons.end) { .more(Item(), $0) }
    build(Snoc.end) { .more($0, Item()) }
    build(Term.number(1)) { .sum($0, .negated(.number(2))) }
    build(Link?.none) { Link($0) }
    build(Noisy?.none) { Noisy($0) }
    build(Tree?.none) { Tree($0) }
    build(Ping?.none) { Ping(Pong($0)) }
    build(End() as any Chain) { Next(rest: $0) }
    build({ 0 } as () -> Int) { inner in { inner() + 1 } }
    emit(deaths)
    emit((try? down(links, 0)) ?? -1); emit((try? down(links + 1, 0)) ?? -1)
}
run()
