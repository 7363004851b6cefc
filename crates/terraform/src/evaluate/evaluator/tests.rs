use serde_json::json;

use super::*;
use crate::Value;
use crate::evaluate::{Emptiness, STACK_BYTES};

/// A provider whose `id` is a name, and whose other attributes can be anything.
struct Ids;

impl Providers for Ids {
    fn is_block(&self, _: &str, _: &str) -> bool {
        false
    }

    fn is_name(&self, _: &str, _: &str) -> bool {
        false
    }

    fn computed(&self, instance: &mut Instance<'_, '_>, attribute: &str) -> Outcome<Option<Datum>> {
        (attribute == "id").then(|| instance.symbol("id", "{?}", Emptiness::Never)).transpose()
    }

    fn once_created(&self, _: &str, _: &str, planned: Datum) -> Outcome<Datum> {
        Ok(planned)
    }

    fn call(&self, _: &str, _: &str, _: &[Value], _: bool) -> Option<Value> {
        None
    }
}

struct Endless;

impl Files for Endless {
    fn read(&self, path: &str) -> Option<String> {
        (path == "endless").then(|| "${templatefile(\"endless\", {})}".to_owned())
    }

    fn exists(&self, _: &str) -> Option<bool> {
        None
    }
}

/// The value or the gap of each named local. `locals` starts on the second line of its file.
fn answers(locals: &str, names: &[&str]) -> Vec<String> {
    let work = || {
        let change = json!({"actions": ["create"], "after": {"pin": "hush"}, "after_unknown": {"id": true, "other": true}, "after_sensitive": {"pin": true}});
        let resource = |name| json!({"address": format!("thing.{name}"), "type": "thing", "change": change});
        let plan =
            Plan::parse(json!({"resource_changes": [resource("a"), resource("b")]}).to_string().as_bytes()).unwrap();
        let mut configuration = Configuration::default();
        configuration.add("", "things.tf", b"resource \"thing\" \"a\" {}\nresource \"thing\" \"b\" {}\n");
        configuration.add("", "main.tf", format!("locals {{\n{locals}\n}}\n").as_bytes());
        let source = Source { configuration, workspace: None, files: Box::new(Endless), has_note: false };
        let mut evaluator = Evaluator::new(&plan, &source, &Ids);
        Vec::from_iter(names.iter().map(|name| match evaluator.local_as_json(name) {
            Ok(text) => evaluator.symbols().shown(text.with_symbols()),
            Err(stop) => stop.into_gap().to_string(),
        }))
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).unwrap().join().unwrap()
    })
}

fn answer(expression: &str) -> String {
    answers(&format!("it = {expression}"), &["it"]).remove(0)
}

/// Locals `l0` to `lN`, of which each is `step` with the one before in place of `@`.
fn chain(first: &str, step: &str, length: usize) -> String {
    let next = (1..=length).map(|n| format!("l{n} = {}\n", step.replace('@', &format!("local.l{}", n - 1))));
    format!("l0 = {first}\n{}", String::from_iter(next))
}

#[test]
fn a_symbol_equals_itself_and_is_kept_in_a_text() {
    assert_eq!(
        answer(r#"["${thing.a.id}/*", thing.a.id == thing.a.id, thing.a.id != ""]"#),
        r#"["<thing.a.id>/*",true,true]"#
    );
}

#[test]
fn nothing_is_made_of_what_only_the_apply_can_tell() {
    let open = [
        "thing.a.id == thing.b.id",
        r#"thing.a.id == "x""#,
        "length(thing.a.id) > 5",
        "length(distinct([thing.a.id, thing.b.id])) == 2",
        "sort([thing.a.id, thing.b.id])[0]",
        r#"lookup({ x = 1 }, thing.a.id, 2)"#,
        r#"thing.a.other == null"#,
        r#"try(thing.a.other, "fallback")"#,
        r#"can(tonumber(thing.a.id))"#,
        r#"try(timestamp(), "fallback")"#,
        r#"try(file("absent"), "fallback")"#,
        "terraform.workspace",
    ];
    for expression in open {
        assert!(answer(expression).starts_with("main.tf, line 2: "), "{expression}: {}", answer(expression));
    }
}

#[test]
fn a_gap_has_the_innermost_line_and_no_value() {
    let found = answers("it = [\nlocal.inner]\ninner = [1,\n  tonumber(thing.a.pin)]", &["it"]).remove(0);
    assert!(found.starts_with("main.tf, line 5: ") && !found.contains("hush"), "{found}");
}

#[test]
fn each_limit_ends_its_own_question_and_try_does_not_catch_it() {
    let squared = "[for a in range(1000) : [for b in range(1000) : length([for c in range(1000) : c])]]";
    let bombs = [
        (chain(r#""ab""#, r#""${@}${@}""#, 60), 60, "for a value"),
        (chain("[1]", "[@, @]", 60), 60, "8 MiB for a value"),
        (chain("1", "[@]", 200), 200, "100"),
        (chain("1", "@", 5000), 5000, "1,000 expressions and references"),
        (chain(squared, "", 0), 0, "1,000,000 steps"),
        (chain(r#"indent(999999999, "a\nb")"#, "", 0), 0, "8 MiB for a value"),
        (chain("setproduct(range(1000), range(1000), range(1000))", "", 0), 0, "8 MiB for a value"),
        (chain(r#"templatefile("endless", {})"#, "", 0), 0, "1,000 expressions and references"),
    ];
    for (locals, last, limit) in bombs {
        let found = answers(&format!("{locals}it = try(local.l{last}, 0)\nsound = 7"), &["it", "sound"]);
        assert!(found[0].contains("past the limit") && found[0].contains(limit), "{limit}: {found:?}");
        assert_eq!(found[1], "7");
    }
}

#[test]
fn many_costly_questions_use_up_the_plans_budget() {
    let costly = |n| format!("l{n} = length([for a in range(1000) : length([for b in range(100) : b])])\n");
    let names = Vec::from_iter((0..60).map(|n| format!("l{n}")));
    let found = answers(&String::from_iter((0..60).map(costly)), &Vec::from_iter(names.iter().map(String::as_str)));
    assert_eq!(found[0], "1000");
    assert!(found[59].contains("steps for a plan"), "{found:?}");
}

#[test]
fn a_local_is_worked_out_once_and_a_cycle_ends() {
    assert_eq!(answers(&chain("1", "max(@, @)", 100), &["l100"]), ["1"]);
    assert!(answers("a = local.b\nb = local.a", &["a"])[0].starts_with("main.tf, line "));
}

#[test]
fn a_file_that_nests_too_deeply_is_named() {
    let found = answer(&format!("{}1{}", "[".repeat(100_000), "]".repeat(100_000)));
    assert!(found.starts_with("main.tf, line 2: "), "{found}");
}
