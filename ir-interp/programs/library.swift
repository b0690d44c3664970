// Generic code over the standard library's own conformances, and pointers.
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

func largest<T: Comparable>(_ a: T, _ b: T) -> T { a < b ? b : a }
func between<T: Comparable>(_ a: T, _ b: T, _ c: T) -> Bool { a <= b && c >= b && c > a }
func same<T: Equatable>(_ a: T, _ b: T) -> Bool { a == b }
func sum<T: AdditiveArithmetic>(_ a: T, _ b: T) -> T { var t = T.zero; t += a; t -= b; return t + b + b - T.zero }
func square<T: Numeric>(_ a: T) -> T { var t = a * a; t *= 2; return t + 1 }
struct Version: Comparable { var n: Int
    static func < (a: Version, b: Version) -> Bool { a.n < b.n }
    static func == (a: Version, b: Version) -> Bool { a.n == b.n } }
enum Suit { case a, b, c }
struct Point: Equatable { var x: Int; var y: Bool }
final class Tag { var id: Int; init(_ id: Int) { self.id = id }; deinit { emit(-id) } }
func put(_ p: UnsafeMutablePointer<Int>) { p.pointee += 5 }
func run() {
    emit(largest(3, 9)); emit(Int(largest(2.5, -1.0) * 2)); emit(largest(Version(n: 4), Version(n: 2)).n); emit(between(1, 2, 3)); emit(between(Version(n: 1), Version(n: 5), Version(n: 3)))
    emit(same(true, false)); emit(same(Suit.a, Suit.a)); emit(same(Point(x: 1, y: true), Point(x: 1, y: true))); emit(Suit.a != Suit.b)
    emit(sum(4, 5)); emit(Int(sum(1.5, 2.5))); emit(square(7)); emit(Int(square(1.5) * 2))
    emit(min(3, 4)); emit(max(3, 4)); emit(abs(-5))
    var a = 1, b = 2; swap(&a, &b); put(&a); emit(a * 10 + b)
    let t = Tag(1), none: Int? = nil; emit(t === t); emit(t !== Tag(2)); emit(none ?? 6); emit(none == 3)
    withExtendedLifetime(t) { emit(7) }
    for i in 1..<3 { emit(i) }; for i in 4...5 { emit(i) }; switch a { case 0..<3: emit(2); case 3...9: emit(3); default: emit(4) }
    switch a { case 7: emit(1); default: emit(0) }
    emit(a << 3); emit(Int(Int32(a))); emit(Int(UInt8(truncatingIfNeeded: a &* 99)))
}
run()
