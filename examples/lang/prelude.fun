# What every program can use, beside `putchar`.

fn print_digits(n: Int): Int =
  let _ = if n >= 10 then print_digits(n / 10) else 0 in
  putchar(48 + n % 10)

# Prints a number on a line of its own, and gives it back.
fn print(n: Int): Int =
  let _ = if n < 0 then putchar(45) + print_digits(0 - n) else print_digits(n) in
  let _ = putchar(10) in
  n
