//! Seeded random expressions. Most are well typed, and some are not, since `try` must fail where the CLI's does.

use fastrand::Rng;

/// Each kind of expression, and its forms. A capital letter after `@` stands for an expression of that kind.
/// `x` and `k` are the variables of a `for`, and `thing` is a resource whose attributes the console gets as literals.
const GRAMMAR: [(char, &[&str], &[&str]); 6] = [
    (
        'S',
        &[
            r#""a""#,
            r#""b""#,
            r#""""#,
            r#""1""#,
            r#""true""#,
            r#""a,b-c""#,
            r#"" A b\n""#,
            r#""s3:Get*""#,
            r#""é<&>""#,
            r#""$${x}%%{y}""#,
            r#""0.50""#,
            "thing.id",
            "thing.name",
            "thing.key_id",
            "thing.note",
            "thing.secret",
            "tostring(null)",
        ],
        &[
            r#""${@A}""#,
            r#""p${@S}/${@A}""#,
            r#"" ${~ @S ~} z ""#,
            r#""%{ if @B }y %{~ else ~} n%{ endif }""#,
            r#""%{ for k, x in @C }${k}=${jsonencode(x)},%{ endfor }""#,
            "lower(@S)",
            "upper(@S)",
            "title(@S)",
            "trimspace(@S)",
            "chomp(@S)",
            "trim(@S, @S)",
            "trimprefix(@S, @S)",
            "trimsuffix(@S, @S)",
            "substr(@S, @N, @N)",
            "indent(2, @S)",
            "join(@S, @L)",
            "basename(@S)",
            "replace(@S, @S, @S)",
            r#"replace(@S, "/([a-c])|\\W*/", "<$1>")"#,
            r#"regex("[a-z]+", @S)"#,
            r#"format("%s-%v", @A, @A)"#,
            r#"format("%03d|%-4s|%q", @N, @S, @S)"#,
            r#"format("%[2]v%5v%t", @A, @N, @B)"#,
            "jsonencode(@A)",
            "tostring(@A)",
            "md5(@S)",
            "base64encode(@S)",
            "coalesce(@S, @A)",
            "element(@L, @N)",
            "one(@L)",
            "lookup(@M, @S, @A)",
            "(@L)[@N]",
            "(@M).a",
            "(@M)[@S]",
        ],
    ),
    (
        'N',
        &["0", "1", "2", "3", "-1", "1.5", "111122223333", "1e2", "thing.size"],
        &[
            "@N + @N",
            "@N - @N * @N",
            "(@N) / @N",
            "@N % @N",
            "-@N",
            "length(@C)",
            "length(@S)",
            "abs(@N)",
            "ceil(@N / 3)",
            "floor(@N)",
            "max(@N, @N)",
            "min(@L...)",
            "sum(@L)",
            "tonumber(@A)",
            "index(@L, @A)",
        ],
    ),
    (
        'B',
        &["true", "false", "thing.flag"],
        &[
            "@B && @B",
            "@B || @B && @B",
            "!@B",
            "(@A) == (@A)",
            "(@L) == (@L)",
            "(@M) != (@M)",
            "@S == @S",
            "@A == null",
            "@N < @N",
            "@N >= @N == @B",
            "length(@C) > 0",
            "can(@A)",
            "contains(@L, @A)",
            "startswith(@S, @S)",
            "endswith(@S, @S)",
            "strcontains(@S, @S)",
            "alltrue([@B, @A])",
            "anytrue(@L)",
            "tobool(@A)",
            "[for x in [@A] : x == tolist(x)][0]",
            "[for x in [@A] : x == toset(x)][0]",
            "[for x in [@A] : x == tomap(x)][0]",
        ],
    ),
    (
        'L',
        &[
            "[]",
            r#"["b", "a", "b"]"#,
            "[2, 1]",
            r#"["a"]"#,
            r#"tolist(["c", "a"])"#,
            r#"toset(["b", "a"])"#,
            "thing.list",
            "thing.set",
            r#"[thing.id, "a", thing.name]"#,
            "[{ a = 1 }, { a = \"x\" }]",
        ],
        &[
            "[@A]",
            "[@S, @S]",
            "[@A, @A]",
            "[@M, @M]",
            "[@L, @L]",
            "concat(@L, @L)",
            "flatten([@A, @L])",
            "compact(@L)",
            "distinct(@L)",
            "sort(@L)",
            "reverse(@L)",
            "slice(@L, 0, @N)",
            "chunklist(@L, @N)",
            "tolist(@L)",
            "toset(@L)",
            "keys(@M)",
            "values(@M)",
            "split(@S, @S)",
            "range(@N)",
            "range(@N, @N, @N)",
            "setunion(@L, @L)",
            "setintersection(@L, @L)",
            "setsubtract(@L, @L)",
            "setproduct(@L, @L)",
            "coalescelist(@L, @L)",
            r#"formatlist("%v:%s", @L, @A)"#,
            r#"regexall("(a)|(b)", @S)"#,
            "[for x in @C : x if @B]",
            "[for k, x in @C : [k, x]]",
            "[for x in @L : x if x != @S]",
            "(@A)[*]",
            "(@L)[*].a",
            "(@L).*.a[0]",
        ],
    ),
    (
        'M',
        &[
            "{}",
            r#"{ a = "x", b = "y" }"#,
            "{ a = 1 }",
            r#"{ b = ["x"], a = true }"#,
            r#"tomap({ a = "z" })"#,
            "thing.map",
            "thing.object",
        ],
        &[
            "{ a = @A }",
            "{ a = @A, b = @A }",
            "{ (@S) = @A, a = @S }",
            "{ a = @S, a = @N }",
            "merge(@M, @M)",
            "merge(@L...)",
            "merge(@M, @A)",
            "tomap(@M)",
            "zipmap(@L, @L)",
            "transpose({ a = @L, b = @L })",
            "{ for k, x in @C : k => x if @B }",
            "{ for x in @L : x => @A... }",
            "{ for k, x in @M :\n k => @B ?\n x :\n @A\n}",
        ],
    ),
    (
        'A',
        &["null"],
        &[
            "jsondecode(jsonencode(@A))",
            "jsondecode(@S)",
            "yamldecode(jsonencode(@A))",
            "nonsensitive(sensitive(@A))",
            "coalesce(@A, @A)",
        ],
    ),
];

/// Forms for any kind, which `@=` stands for.
const GENERIC: [&str; 4] = ["(@B ? @= : @=)", "(@B ? @= : @=)", "(@B ? @= : @A)", "try(@=, @=)"];

pub(super) fn expression(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let depth = rng.usize(1..=4);
    of_kind(rng, 'A', depth)
}

fn of_kind(rng: &mut Rng, wanted: char, depth: usize) -> String {
    let kind = match wanted {
        _ if wanted == 'A' || rng.usize(..40) == 0 => char::from(rng.choice(*b"SSNBLLLMMA").unwrap()),
        'C' => rng.choice(['L', 'M']).unwrap(),
        kind => kind,
    };
    let (_, leaves, forms) = GRAMMAR.iter().find(|(name, ..)| *name == kind).unwrap();
    let form = match rng.usize(..10) {
        _ if depth == 0 => rng.choice(*leaves),
        0 | 1 => rng.choice(*leaves),
        2 | 3 => rng.choice(&GENERIC),
        _ => rng.choice(*forms),
    };
    let mut pieces = form.unwrap().split('@');
    let start = pieces.next().unwrap().to_owned();
    pieces.fold(start, |text, piece| {
        let inner = piece.chars().next().filter(|name| *name != '=').unwrap_or(kind);
        let inner = of_kind(rng, inner, depth - 1);
        // HCL would read a dot after a number as part of the number.
        let is_ambiguous = piece[1..].starts_with('.') || inner.starts_with('-');
        text + &if is_ambiguous { format!("({inner})") } else { inner } + &piece[1..]
    })
}

/// A heredoc of random lines, with indentation, strip markers and directives.
pub(super) fn heredoc(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let pieces = [
        "a", " ", "  ", "\t", "\n", "\n", "\n  ", "\n    ", "$ ", "$${a}", "% ", "\\n\"", "#", "${1}", "${~ 1}",
        "${1 ~}",
    ];
    let text = |rng: &mut Rng| String::from_iter((0..rng.usize(..5)).map(|_| rng.choice(pieces).unwrap()));
    let tag = |rng: &mut Rng, words: &str| {
        format!("%{{{} {words} {}}}", if rng.bool() { "~" } else { "" }, if rng.bool() { "~" } else { "" })
    };
    let tags: &[&str] = rng
        .choice([&[][..], &["if true", "endif"], &["if false", "else", "endif"], &["for x in [1, 2]", "endfor"]])
        .unwrap();
    let body: String = tags.iter().map(|words| text(rng) + &tag(rng, words)).collect();
    format!("<<{}EOT\n  {body}{}\n  EOT\n", if rng.bool() { "-" } else { "" }, text(rng))
}
