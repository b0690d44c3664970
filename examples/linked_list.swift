// The source of linked_list.sil. It prints 6.

@_silgen_name("putchar") @discardableResult func putchar(_ c: Int32) -> Int32

final class Node {
  let value: Int
  let next: Node?

  init(_ value: Int, _ next: Node?) {
    self.value = value
    self.next = next
  }
}

func sum(_ list: Node?) -> Int {
  var total = 0
  var cursor = list
  while let node = cursor {
    total += node.value
    cursor = node.next
  }
  return total
}

let total = sum(Node(1, Node(2, Node(3, nil))))
putchar(Int32(_truncatingBits: UInt(bitPattern: 48 + total)))
putchar(10)
