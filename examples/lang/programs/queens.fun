# The ways to put n queens on a board. The boards share their tails.

data Board = Empty | Queen(Int, Board)
data Boards = Done | More(Board, Boards)

fn is_safe(column: Int, distance: Int, board: Board): Bool =
  match board {
    Empty => true,
    Queen(other, rest) =>
      column != other && column != other + distance && column != other - distance
        && is_safe(column, distance + 1, rest),
  }

fn add_queen(column: Int, board: Board, found: Boards): Boards =
  if column == 0 then found
  else if is_safe(column, 1, board) then add_queen(column - 1, board, More(Queen(column, board), found))
  else add_queen(column - 1, board, found)

fn add_row(size: Int, boards: Boards, found: Boards): Boards =
  match boards { Done => found, More(board, rest) => add_row(size, rest, add_queen(size, board, found)) }

fn solve(size: Int, rows: Int): Boards =
  if rows == 0 then More(Empty, Done) else add_row(size, solve(size, rows - 1), Done)

fn count(boards: Boards, so_far: Int): Int =
  match boards { Done => so_far, More(_, rest) => count(rest, so_far + 1) }

fn main(): Int =
  let size = 8 in
  print(count(solve(size, size), 0))
