// Integers of every width, floats, and values that are packed into less than a word.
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

struct Packed { var a: Int8; var b: Bool; var c: Int16; var d: UInt8; var e: Int32; var f: (UInt8, Float) }
enum Small { case a(Int8), b(Bool), c(Int16, Int8), d, e }
enum Level { case low, mid, high }
@inline(never) func hide<T>(_ x: T) -> T { x }
func int(_ x: Int8) -> Int { Int(x) }
func score(_ s: Small?) -> Int {
    switch s {
    case .a(let x)?: return int(x)
    case .b(let f)?: return f ? 100 : 200
    case .c(let x, let y)?: return Int(bitPattern: x._lowWord) * int(y)
    case .d?: return 7
    case .e?: return 8
    case nil: return 9
    }
}
func depth(_ x: Bool???) -> Int {
    guard let y = x else { return 0 }
    guard let z = y else { return 1 }
    guard let b = z else { return 2 }
    return b ? 3 : 4
}
func run() {
    var p = hide(Packed(a: -3, b: true, c: 300, d: 200, e: -70000, f: (9, 1.5)))
    p.c &*= 200; p.d &+= 100; p.f.1 *= 3; p.a = p.a &- 127
    p = hide(p)
    emit(int(p.a)); emit(p.b); emit(Int(bitPattern: p.c._lowWord)); emit(Int(bitPattern: p.d._lowWord)); emit(Int(bitPattern: p.e._lowWord)); emit(Int(p.f.1 * 10))
    emit(score(hide(.a(-5)))); emit(score(hide(.b(false)))); emit(score(hide(.c(-9, 11)))); emit(score(hide(.e))); emit(score(hide(nil)))
    emit(depth(hide(nil))); emit(depth(hide(.some(nil)))); emit(depth(hide(.some(.some(nil))))); emit(depth(hide(true))); emit(depth(hide(false)))
    let x = hide(UInt64(0xF00D_0000_0000_1234 as UInt64))
    emit(x.leadingZeroBitCount); emit(x.trailingZeroBitCount); emit(x.nonzeroBitCount); emit(Int(bitPattern: (x.byteSwapped % 100000)._lowWord))
    emit(hide(Int.max).addingReportingOverflow(1).overflow); emit(hide(UInt8(3) as UInt8).subtractingReportingOverflow(4).overflow)
    emit(hide(-17) / 5); emit(hide(-17) % 5); emit(hide(-17) &>> 2); emit((hide(5) &<< 61) &>> 60)
    let d = hide(2.0)
    emit(Int(d * d / 7 * 1e9)); emit(Int((d - 7).magnitude))
    emit((d - d) / (d - d) == d); emit(d / 0 > 1e300); emit(Int(Double(Float(d / 3)) * 1e12)); emit(Int(Double(hide(123456789)) / 7))
    emit(MemoryLayout<Packed>.size); emit(MemoryLayout<Int?>.stride); emit(MemoryLayout<(Int8, Int32, Level?)>.size); emit(MemoryLayout<Any>.size)
    emit(Int(bitPattern: (unsafeBitCast(d, to: UInt.self) &>> 52)))
}
run()
