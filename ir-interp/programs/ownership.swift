// Noncopyable types, coroutines, closures, property wrappers, uniqueness and long chains.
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
struct File: ~Copyable { let fd: Int; deinit { emit(1000 + fd) }
    consuming func close() { emit(fd) } }
struct Raw: ~Copyable { let fd: Int; deinit { emit(2000 + fd) }; consuming func forget() -> Int { let n = fd; discard self; return n } }
struct Both: ~Copyable { var a: File; var b: Raw }
enum Slot: ~Copyable { case empty, file(File), raw(Raw) }
struct Holder<T>: ~Copyable { var t: T; deinit { emit(3000) } }
final class Owner { var held = Holder(t: Tag(8)); var file = File(fd: 9); var maybe: Raw? = Raw(fd: 10) }
func look(_ s: borrowing Slot) -> Int { switch s { case .empty: return 0; case .file(let f): return f.fd; case .raw(let r): return r.fd } }
func sink<T: ~Copyable>(_ t: consuming T) { emit(4000) }
@propertyWrapper struct Clamped { var v: Int; init(wrappedValue: Int) { v = wrappedValue }
    var wrappedValue: Int { get { v } set { v = newValue > 10 ? 10 : newValue } } }
struct Cow { var box = Tag(20); @Clamped var level = 3
    var id: Int { _read { yield box.id } _modify { if !isKnownUniquelyReferenced(&box) { box = Tag(box.id + 1) }; defer { emit(5) }; yield &box.id } }
    subscript(i: Int) -> Int { get { i } set { emit(newValue) } } }
struct Stop: Error {}
func bump(_ n: inout Int, fails: Bool) throws { n += 10; if fails { throw Stop() } }
class Watched { var v = 0 { willSet { emit(newValue) } didSet { emit(oldValue) } }; lazy var tag = Tag(40); static var shared = Tag(41); unowned(unsafe) var peer: Tag? = nil; unowned var safe: Tag? = nil }
final class Link { var next: Link?; init(_ next: Link?) { self.next = next } }
func compose<A, B, C>(_ f: @escaping (A) -> B, _ g: @escaping (B) -> C) -> (A) -> C { { g(f($0)) } }
func lazily(_ x: @autoclosure () -> Int, _ use: Bool) -> Int { use ? x() : 0 }
func escape(_ f: () -> Int) -> Int { withoutActuallyEscaping(f) { g in compose({ (_: Int) in g() }, { $0 + 1 })(0) } }
func replace(_ both: inout Both) { both.b = Raw(fd: 5) }
func captured() { let r = Raw(fd: 11); let f = { r.fd }; emit(compose({ (x: Int) in x + f() }, { $0 * 2 })(1)) }
func run() {
    do { let f = File(fd: 1); f.close(); emit(Raw(fd: 2).forget()) }
    do { var both = Both(a: File(fd: 3), b: Raw(fd: 4)); replace(&both); emit(5) }
    do { var s = Slot.raw(Raw(fd: 6)); emit(look(s)); s = .file(File(fd: 7)); emit(look(s)); sink(s) }
    do { let h = Holder(t: 8); emit(h.t) }
    do { let o = Owner(); o.maybe = nil; emit(o.file.fd) }
    captured()
    do { var a = Cow(); let b = a; try? bump(&a.id, fails: true); try? bump(&a.id, fails: false); try? bump(&a[3], fails: false); a.level += 30; emit(a.id + b.id + a.level); a.box.id = 20 }
    do { let w = Watched(); w.v += 2; emit(w.tag.id); w.peer = Watched.shared; w.safe = w.tag; emit(w.peer!.id + w.safe!.id) }
    var chain: Link? = nil; var n = 0
    while n < 2000 { chain = Link(chain); n += 1 }
    chain = nil
    emit(lazily(Tag(50).id, true)); emit(lazily(Tag(51).id, false)); emit(escape { n })
    let kept = Unmanaged.passRetained(Tag(60)); let pointer = kept.toOpaque(); emit(Unmanaged<Tag>.fromOpaque(pointer).takeRetainedValue().id)
}
run()
