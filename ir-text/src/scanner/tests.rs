use super::*;

fn scan(text: &str) -> Scanner<'_> {
    Scanner::new(text, 0, text.len())
}

#[test]
fn trivia_includes_nested_comments() {
    let mut s = scan(" // a\n /* b /* c */ d */\tτ_0 x");
    assert_eq!(s.word(), Some("τ_0"));
    assert!(s.eat_word("x") && s.at_end());
}

#[test]
fn an_unclosed_comment_is_an_error() {
    let error = scan("  /* a").identifier().unwrap_err();
    assert_eq!((error.offset, &*error.message), (2, "this comment is never closed"));
}

#[test]
fn words_match_whole() {
    let mut s = scan("into `in`");
    assert!(!s.eat_word("in"));
    assert_eq!(s.expect(b':').unwrap_err().message, "expected `:`, found `into`");
    assert!(s.eat_word("into"));
    assert_eq!(s.identifier().unwrap(), "in");
}

#[test]
fn a_line_end_is_remembered_after_a_look_ahead() {
    let mut s = scan("a b // c\n /* d */ e");
    s.word();
    assert!(!s.on_new_line());
    s.word();
    assert_eq!(s.peek(), b'e');
    assert!(s.on_new_line());
    assert_eq!(s.token_end(), 3);
}

#[test]
fn the_end_hides_the_rest_of_the_file() {
    let mut s = Scanner::new("one two three", 4, 7);
    assert_eq!(s.word(), Some("two"));
    assert!(s.at_end());
}

#[test]
fn numbers_are_checked() {
    assert_eq!(scan("-12,").number::<i32>().unwrap(), -12);
    assert_eq!(scan("300").number::<u8>().unwrap_err().message, "this number is out of range");
    assert_eq!(scan("1x").number::<u8>().unwrap_err().message, "expected a number, found `1x`");
}

#[test]
fn strings_of_every_form() {
    for (text, contents) in [
        (r#""" x"#, ""),
        (r#""a\"b\\" x"#, r#"a\"b\\"#),
        (r#""a\(f(")"))" x"#, r#"a\(f(")"))"#),
        (r##"#"a"\("# x"##, r#"a"\("#),
        ("\"\"\"\n\"a\"\n\"\"\" x", "\n\"a\"\n"),
    ] {
        let mut s = scan(text);
        assert_eq!(s.string().unwrap(), contents);
        assert_eq!(s.rest(), "x");
    }
    assert_eq!(scan("\"a\nb\"").string().unwrap_err().message, "this string is never closed");
}

#[test]
fn groups_skip_strings_comments_and_arrows() {
    assert_eq!(
        scan("{ a < \"}\" /* } */ [b] } c").balanced().unwrap(),
        "{ a < \"}\" /* } */ [b] }"
    );
    assert_eq!(scan("<A<B>, () -> C> d").balanced().unwrap(), "<A<B>, () -> C>");
    assert_eq!(scan("( ]").balanced().unwrap_err().message, "expected `)`, found `]`");
    assert_eq!(
        scan(&"(".repeat(100_000)).balanced().unwrap_err().message,
        "this `(` is never closed"
    );
}

#[test]
fn both_tests_for_word_bytes_agree() {
    for byte in 0..=u8::MAX {
        assert_eq!(find(&[byte], 0, word_bytes) == 0, is_word_byte(byte), "{byte}");
    }
}
