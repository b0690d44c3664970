// Less common ways to reach a method, a closure or a piece of storage.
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
protocol Named { var name: Int { get } }
protocol Store<Item>: Named { associatedtype Item; associatedtype Key = Int; var top: Item { get set }; subscript<K: Named>(k: K) -> Item { get set }; static func make() -> Self }
extension Store { var name: Int { 1 }; mutating func change(_ f: (inout Item) throws -> Void) rethrows { try f(&top) } }
struct One: Store { var top = 5; subscript<K: Named>(k: K) -> Int { get { top + k.name } set { top = newValue } }; static func make() -> One { One() } }
final class Two<T>: Store { var top: T? = nil; var name: Int { 2 }; subscript<K: Named>(k: K) -> T? { get { top } set { top = newValue } }; static func make() -> Two { Two() } }
protocol View: AnyObject { func draw() -> Int }
extension View { func twice() -> Int { draw() * 2 } }
class Widget { var w = 3; weak var parent: (any View)?; unowned let tag: Tag
    init(tag: Tag) { self.tag = tag }
    convenience init?(tag: Tag, w: Int) { if w < 0 { return nil }; self.init(tag: tag); if w == 0 { return nil }; self.w = w }
    func area(_ k: Int) -> Int { w * k }
    func partner() -> Widget? { nil }
    func accept(_ t: Tag) -> Int { 1 }
    static func + (a: Widget, b: Widget) -> Int { a.w + b.w }
    deinit { emit(parent == nil) } }
class Button: Widget, View { func draw() -> Int { let up = { super.area(2) }; return up() + 1 }
    override func area(_ k: Int) -> Int { 1000 }
    override func partner() -> Button { self }
    override func accept(_ t: Tag?) -> Int { 2 } }
enum Code: Int { case a = 4, b, c = 10 }
indirect enum Tree<T> { case leaf, node(Tree, T, Tree); case lazy(() -> Tree)
    func fold<R>(_ z: R, _ f: (R, T, R) -> R) -> R { switch self { case .leaf: return z; case let .node(l, v, r): return f(l.fold(z, f), v, r.fold(z, f)); case .lazy(let t): return t().fold(z, f) } } }
enum Either<A, B> { case left(A), right(B), neither }
struct Adder { var k: Int; func callAsFunction(_ x: Int) -> Int { x + k } }
@resultBuilder enum Sum { static func buildBlock(_ a: Int, _ b: Int) -> Int { a + b }; static func buildBlock(_ a: Int) -> Int { a }; static func buildEither(first: Int) -> Int { first }; static func buildEither(second: Int) -> Int { -second } }
func total(@Sum _ f: () -> Int) -> Int { f() }
struct Angle { var raw: Int; var degrees: Int { @storageRestrictions(initializes: raw) init { raw = newValue * 60 } get { raw / 60 } }; init(_ d: Int) { degrees = d } }
struct Config { static let origin = (x: 1, y: Adder(k: 2)); static let tag = Tag(90); static var hook: (Int) -> Int = { $0 * 3 }; static let kind: any Named = One() }
struct Getter<T> { var get: () -> T; var meta: T.Type }
var counter = 0
let shared = Tag(91)
func pick<A, B>(_ e: Either<A, B>, _ a: (A) -> Int, _ b: (B) -> Int) -> Int { switch e { case .left(let x): return a(x); case .right(let y): return b(y); case .neither: return 0 } }
func curry<A, B, C>(_ f: @escaping (A, B) -> C) -> (A) -> (B) -> C { { a in { b in f(a, b) } } }
func bump(_ s: inout any Store<Int>) { s.top += 1; s[One()] += 10; s.change { $0 *= 2 } }
func drawn<W: Widget & View>(_ w: W) -> Int { w.area(1) + w.twice() }
func text(_ s: StaticString) { var i = 0; while i < s.utf8CodeUnitCount { putByte(Int32(s.utf8Start[i])); i += 1 } }
func run() {
    var s: any Store<Int> = One.make(); bump(&s); emit(s.top); emit((s as any Named).name)
    var two = Two<Tag>.make(); two[two] = Tag(1); two.change { $0?.id += 1 }; emit(two.top?.id ?? 0)
    let tag = Tag(3), button = Button(tag: tag), widget: Widget = button
    emit(Widget(tag: tag, w: -1) == nil); emit(Button(tag: tag, w: 0) == nil); emit(Button(tag: tag, w: 7)!.draw())
    do { let child = Widget(tag: tag); child.parent = button; emit(child.parent?.twice() ?? 0); emit(child + widget); emit(child.tag.id) }
    let unbound = Widget.area, bound = widget.accept, viaProtocol = (button as any View).draw
    emit(unbound(widget)(2)); emit(bound(tag)); emit(viaProtocol()); emit(widget.partner() === button); emit(drawn(button))
    let both: Widget & View = button; emit(both.draw() + both.w)
    emit(Code.b.rawValue); emit(Code(rawValue: 10) == .c); emit(Code(rawValue: 6) == nil)
    let tree = Tree.node(.lazy { .node(.leaf, Tag(4), .leaf) }, Tag(5), .leaf); emit(tree.fold(0) { $0 + $1.id + $2 })
    emit(pick(Either<(), Int8>.right(3), { _ in 1 }, { Int($0) })); emit(pick(Either<(), ()>.left(()), { _ in 1 }, { _ in 2 })); emit(pick(Either<(Int) -> Int, Never>.left { $0 + 1 }, { $0(5) }, { _ in 0 }))
    emit(curry { (a: Int, b: (Int, Tag)) in a + b.0 + b.1.id }(1)((2, Tag(6)))); emit(Adder(k: 2)(3)); emit(total { 4; if counter > 0 { 5 } else { 6 } }); emit(Angle(3).degrees)
    emit(Config.origin.y(Config.origin.x) + Config.tag.id + Config.hook(2) + Config.kind.name + shared.id)
    let getter = Getter(get: { counter += 1; return (counter, Tag(7)) }, meta: (Int, Tag).self); emit(getter.get().0); emit(getter.meta == (Int, Tag).self)
    let c: @convention(c) (Int) -> Int = { $0 + 1 }; emit(c(1))
    emit(Code.a != .b); emit(Code(rawValue: 4)! != .a); text("ok\n")
}
run()
