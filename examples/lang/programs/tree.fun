# A red-black tree. Inserting shares all that it does not change with the old tree.

data Color = Red | Black
data Tree = Leaf | Node(Color, Tree, Int, Tree)

fn turn(a: Tree, x: Int, b: Tree, y: Int, c: Tree, z: Int, d: Tree): Tree =
  Node(Red, Node(Black, a, x, b), y, Node(Black, c, z, d))

fn balance_left(left: Tree, z: Int, d: Tree): Tree =
  match left {
    Node(Red, Node(Red, a, x, b), y, c) => turn(a, x, b, y, c, z, d),
    Node(Red, a, x, Node(Red, b, y, c)) => turn(a, x, b, y, c, z, d),
    other => Node(Black, other, z, d),
  }

fn balance_right(a: Tree, x: Int, right: Tree): Tree =
  match right {
    Node(Red, Node(Red, b, y, c), z, d) => turn(a, x, b, y, c, z, d),
    Node(Red, b, y, Node(Red, c, z, d)) => turn(a, x, b, y, c, z, d),
    other => Node(Black, a, x, other),
  }

fn descend(tree: Tree, key: Int): Tree =
  match tree {
    Leaf => Node(Red, Leaf, key, Leaf),
    Node(color, left, here, right) =>
      if key < here then
        match color {
          Red => Node(Red, descend(left, key), here, right),
          Black => balance_left(descend(left, key), here, right),
        }
      else if key > here then
        match color {
          Red => Node(Red, left, here, descend(right, key)),
          Black => balance_right(left, here, descend(right, key)),
        }
      else Node(color, left, here, right),
  }

fn insert(tree: Tree, key: Int): Tree =
  match descend(tree, key) { Node(_, left, here, right) => Node(Black, left, here, right) }

fn fill(tree: Tree, count: Int): Tree =
  if count == 0 then tree else fill(insert(tree, count * 7919 % 1000003), count - 1)

fn fold(f: (Int, Int) -> Int, so_far: Int, tree: Tree): Int =
  match tree {
    Leaf => so_far,
    Node(_, left, key, right) => fold(f, f(fold(f, so_far, left), key), right),
  }

# The number of black nodes on every path, or -1 if the paths differ.
fn black_height(tree: Tree): Int =
  match tree {
    Leaf => 0,
    Node(color, left, _, right) =>
      let height = black_height(left) in
      if height < 0 || height != black_height(right) then 0 - 1
      else match color { Red => height, Black => height + 1 },
  }

fn count(tree: Tree): Int = fold(fn(count: Int, key: Int): Int = count + 1, 0, tree)

fn main(): Int =
  let size = 1000 in
  let half = fill(Leaf, size / 2) in
  let whole = fill(half, size) in
  let _ = print(count(half)) in
  let _ = print(count(whole)) in
  let _ = print(fold(fn(hash: Int, key: Int): Int = (hash * 31 + key) % 1000000007, 0, whole)) in
  print(if black_height(whole) > 0 then 1 else 0)
