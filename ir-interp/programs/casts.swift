// Existentials, dynamic casts, metatypes and errors, typed ones too.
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

class Animal { let id: Int; init(_ id: Int) { self.id = id }; deinit { emit(-id) } }
class Dog: Animal, Loud, Pet { func noise() -> Int { 3 } }
final class Puppy: Dog { override func noise() -> Int { 4 } }
protocol Loud { func noise() -> Int }
protocol Pet: AnyObject { var id: Int { get } }
protocol Grows { mutating func grow(); var size: Int { get } }
struct Big: Loud, Grows { var a = 1, b = 2, c = 3, size = 4; var friend: Animal
    func noise() -> Int { size }; mutating func grow() { size += 1 } }
struct Wrap<T> { var t: T }
extension Wrap: Loud where T: Loud { func noise() -> Int { t.noise() + 100 } }
@inline(never) func classify(_ x: Any) -> Int {
    switch x {
    case let n as Int: return n
    case let p as Puppy: return 1000 + p.id
    case let p as any Pet & Loud: return 2000 + p.noise()
    case let l as any Loud: return 3000 + l.noise()
    case is Animal: return 4000
    case let (a, b) as (Int, any Loud): return 5000 + a + b.noise()
    case let t as Animal.Type: return t is Dog.Type ? 6001 : 6000
    case is any Loud.Type: return 7000
    case let f as (Int) -> Int: return f(8000)
    default: return -1
    }
}
@inline(never) func convert<A, B>(_ a: A, _: B.Type) -> B? { a as? B }
enum Failure: Error { case plain, carrying(Animal), code(Int) }
struct Wide: Error, Loud { var a = 1, b = 2, c = 3, d = 4, e = 5; func noise() -> Int { e } }
final class Thrown: Error { deinit { emit(99) } }
func fail(_ n: Int) throws -> Int {
    let guarded = Animal(50 + n); defer { emit(guarded.id) }
    if n == 0 { throw Failure.carrying(Animal(60)) }
    if n == 1 { throw Wide() }
    if n == 2 { throw Thrown() }
    return n
}
func typed(_ n: Int) throws(Failure) -> Int { if n > 1 { throw .code(n) }; return n }
func twice<T, E: Error>(_ f: () throws(E) -> T) throws(E) -> T { _ = try f(); return try f() }
class Parent { let a = Animal(70); init(_ n: Int) throws { if n == 0 { throw Failure.plain } }
    init?(maybe: Bool) { if !maybe { return nil } } }
final class Child: Parent { let b = Animal(71)
    override init(_ n: Int) throws { if n == 2 { throw Failure.plain }; try super.init(n); if n == 1 { throw Failure.plain } }
    deinit { emit(72) } }
func run() {
    emit(classify(5)); emit(classify(Puppy(1))); emit(classify(Dog(2))); emit(classify(Big(friend: Animal(3)))); emit(classify(Animal(4)))
    emit(classify((1, Dog(5)))); emit(classify(Puppy.self)); emit(classify(Animal.self)); emit(classify(Big.self)); emit(classify(true))
    emit(classify(Wrap(t: Dog(6)))); emit(classify(Wrap(t: 1))); emit(classify(Optional(7) as Any)); emit(classify({ (x: Int) in x + 1 }))
    emit(convert(Optional<Int>.none, Bool?.self) != nil); emit(convert(3, Int?.self) != nil); emit(convert(Dog(8) as Animal, (any Loud).self) != nil)
    var one: any Grows = Big(friend: Animal(9)); let two = one; one.grow(); emit(one.size); emit(two.size)
    let object: AnyObject = Puppy(10); emit((object as! any Pet).id); emit(object is Dog); emit(type(of: object) == Puppy.self)
    weak var pet: (any Pet)? = object as? any Pet; emit(pet != nil)
    var n = 0
    while n < 4 {
        do { emit(try fail(n)) } catch Failure.carrying(let a) { emit(a.id) } catch let l as any Loud { emit(l.noise()) } catch { emit(error is Thrown) }
        emit((try? Child(n)) != nil)
        n += 1
    }
    emit(Parent(maybe: false) == nil ? 1 : 0)
    do { emit(try twice { () throws(Failure) in try typed(1) }); emit(try twice { () throws(Failure) in try typed(5) }) } catch { if case .code(let c) = error { emit(c) } }
    emit(twice { 6 })
}
run()
