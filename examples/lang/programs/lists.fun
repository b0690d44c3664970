# map and fold over a list, with closures.

data List = Nil | Cons(Int, List)

fn range(from: Int, to: Int): List =
  if from > to then Nil else Cons(from, range(from + 1, to))

fn map(f: (Int) -> Int, list: List): List =
  match list { Nil => Nil, Cons(x, rest) => Cons(f(x), map(f, rest)) }

fn filter(keeps: (Int) -> Bool, list: List): List =
  match list {
    Nil => Nil,
    Cons(x, rest) => if keeps(x) then Cons(x, filter(keeps, rest)) else filter(keeps, rest),
  }

fn fold(f: (Int, Int) -> Int, so_far: Int, list: List): Int =
  match list { Nil => so_far, Cons(x, rest) => fold(f, f(so_far, x), rest) }

fn add(a: Int, b: Int): Int = a + b

fn main(): Int =
  let size = 1000 in
  let numbers = range(1, size) in
  let factor = 3 in
  let _ = print(fold(add, 0, map(fn(x: Int): Int = x * factor, numbers))) in
  let _ = print(fold(add, 0, filter(fn(x: Int): Bool = x % 2 == 0, numbers))) in
  print(fold(fn(count: Int, x: Int): Int = count + 1, 0, numbers))
