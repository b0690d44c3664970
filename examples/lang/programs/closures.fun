# Closures that capture closures and data, and data that holds closures.

data Stream = Next(Int, () -> Stream)
data List = Nil | Cons(Int, List)

fn from(n: Int): Stream = Next(n, fn(): Stream = from(n + 1))

fn drop_multiples(p: Int, stream: Stream): Stream =
  match stream {
    Next(n, rest) =>
      if n % p == 0 then drop_multiples(p, rest())
      else Next(n, fn(): Stream = drop_multiples(p, rest())),
  }

fn sieve(stream: Stream): Stream =
  match stream { Next(p, rest) => Next(p, fn(): Stream = sieve(drop_multiples(p, rest()))) }

fn nth(n: Int, stream: Stream): Int =
  match stream { Next(first, rest) => if n == 1 then first else nth(n - 1, rest()) }

fn compose(f: (Int) -> Int, g: (Int) -> Int): (Int) -> Int = fn(x: Int): Int = f(g(x))

fn sum(list: List): Int = match list { Nil => 0, Cons(x, rest) => x + sum(rest) }

fn main(): Int =
  let list = Cons(1, Cons(2, Nil)) in
  let add_list = fn(x: Int): Int = x + sum(list) in
  let _ = print(compose(add_list, compose(add_list, fn(x: Int): Int = 0 - x))(10)) in
  print(nth(50, sieve(from(2))))
