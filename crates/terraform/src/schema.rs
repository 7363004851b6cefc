//! Declarations of attributes. A declaration gives both the schema that core sees and the rules that `lifecycle` plans
//! by.

use std::sync::Arc;

use crate::{Diagnostic, Field, FieldType, Object, StringMap, StringSet, Value};

#[derive(Clone)]
pub enum Type {
    String,
    Number,
    Bool,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Object(Block),
    /// Any type. Only for a function's parameters.
    Dynamic,
}

#[derive(Clone, Default)]
pub struct Block {
    pub attributes: Vec<Attribute>,
}

impl From<Vec<Attribute>> for Block {
    fn from(attributes: Vec<Attribute>) -> Self {
        Self { attributes }
    }
}

/// What a string means, where several texts can mean the same.
pub trait Meaning: Send + Sync {
    /// `text` in the shape of `like`, and `like` itself exactly when the two mean the same.
    /// `realm` is where the provider is connected, such as an AWS partition, if the meaning depends on that.
    fn respell(&self, text: &str, like: &str, realm: Option<&str>) -> String;

    /// A key that is the same for all texts that mean the same.
    fn key(&self, text: &str, _realm: Option<&str>) -> String {
        text.to_owned()
    }

    /// What is wrong with a text that is about to be written. `subject` names it, for summaries.
    fn check(&self, text: &str, subject: &str, realm: Option<&str>) -> Vec<Diagnostic>;
}

/// Says what is wrong with a known, non-null value, in words that follow the attribute's name.
type Validator = Arc<dyn Fn(&Value) -> Option<String> + Send + Sync>;

#[derive(Clone)]
pub struct Attribute {
    pub name: &'static str,
    pub kind: Type,
    pub description: String,
    pub required: bool,
    pub optional: bool,
    pub computed: bool,
    pub sensitive: bool,
    pub deprecated: Option<&'static str>,
    /// The attribute is declared to core as nested blocks.
    pub is_block: bool,
    pub default: Option<Value>,
    pub replaces: bool,
    pub conflicts_with: Vec<&'static str>,
    pub write_only: bool,
    pub extra: bool,
    /// A generated configuration leaves the attribute out. Most CLIs do that only for what the schema calls deprecated.
    pub is_never_generated: bool,
    /// Why a refresh does not compare the attribute with the service. `None` if it does.
    pub why_not_read_back: Option<&'static str>,
    pub(crate) null_is_not_empty: bool,
    pub(crate) follows: Vec<&'static str>,
    pub(crate) keyed_by: Option<&'static str>,
    pub(crate) skips_nulls: bool,
    pub(crate) meaning: Option<Arc<dyn Meaning>>,
    pub(crate) validators: Vec<Validator>,
}

/// The type that core is told an attribute has.
pub trait SchemaType: FieldType {
    fn schema_type() -> Type;
}

macro_rules! schema_types {
    ($($rust:ty => $schema:expr),* $(,)?) => {$(
        impl SchemaType for $rust {
            fn schema_type() -> Type {
                $schema
            }
        }
    )*};
}

schema_types!(
    String => Type::String,
    bool => Type::Bool,
    i64 => Type::Number,
    StringSet => Type::Set(Box::new(Type::String)),
    Vec<String> => Type::List(Box::new(Type::String)),
    StringMap => Type::Map(Box::new(Type::String)),
    // The declaration supplies the attributes: see `Field::list_of`.
    Vec<Object> => Type::List(Box::new(Type::Object(Block::default()))),
);

impl<T: SchemaType> Field<T> {
    fn declare(self, description: impl Into<String>) -> Attribute {
        Attribute {
            name: self.name,
            kind: T::schema_type(),
            description: description.into(),
            required: false,
            optional: false,
            computed: false,
            sensitive: false,
            deprecated: None,
            is_block: false,
            default: None,
            replaces: false,
            conflicts_with: Vec::new(),
            write_only: false,
            extra: false,
            is_never_generated: false,
            why_not_read_back: None,
            null_is_not_empty: false,
            follows: Vec::new(),
            keyed_by: None,
            skips_nulls: false,
            meaning: None,
            validators: Vec::new(),
        }
    }

    pub fn required(self, description: impl Into<String>) -> Attribute {
        Attribute { required: true, ..self.declare(description) }
    }

    pub fn optional(self, description: impl Into<String>) -> Attribute {
        Attribute { optional: true, ..self.declare(description) }
    }

    pub fn defaulting(self, default: impl Into<T>, description: impl Into<String>) -> Attribute {
        Attribute { default: Some(default.into().into_value()), ..self.optional(description) }
    }

    pub fn computed(self, description: impl Into<String>) -> Attribute {
        Attribute { computed: true, ..self.declare(description) }
    }

    /// An argument that the provider chooses on create if it is not configured, and then leaves as it is.
    pub fn optional_computed(self, description: impl Into<String>) -> Attribute {
        Attribute { computed: true, ..self.optional(description) }
    }
}

impl Field<Vec<Object>> {
    /// Optional nested blocks whose order counts.
    pub fn list_of(self, attributes: Vec<Attribute>, description: impl Into<String>) -> Attribute {
        let kind = Type::List(Box::new(Type::Object(attributes.into())));
        Attribute { kind, is_block: true, ..self.optional(description) }
    }

    /// At most one nested block, whose value is the object itself.
    pub fn single(self, attributes: Vec<Attribute>, description: impl Into<String>) -> Attribute {
        Attribute { kind: Type::Object(attributes.into()), is_block: true, ..self.optional(description) }
    }

    /// Optional nested blocks in no order.
    pub fn set_of(self, attributes: Vec<Attribute>, description: impl Into<String>) -> Attribute {
        let kind = Type::Set(Box::new(Type::Object(attributes.into())));
        Attribute { kind, is_block: true, ..self.optional(description) }
    }
}

impl Attribute {
    /// A change to this attribute replaces the resource.
    pub fn replaces(self) -> Self {
        Self { replaces: true, ..self }
    }

    pub fn sensitive(self) -> Self {
        Self { sensitive: true, ..self }
    }

    /// A secret that only an apply's configuration holds. Plans and state have null.
    pub fn write_only(self) -> Self {
        Self { write_only: true, sensitive: true, ..self }
    }

    pub fn deprecated(self, advice: &'static str) -> Self {
        Self { deprecated: Some(advice), ..self }
    }

    pub fn conflicts_with<T>(mut self, other: Field<T>) -> Self {
        self.conflicts_with.push(other.name);
        self
    }

    /// A computed value that becomes unknown again when `source` changes.
    pub fn follows<T>(mut self, source: Field<T>) -> Self {
        self.follows.push(source.name);
        self
    }

    /// Blocks that mirror the service when none is configured. Each is recognised by its `key`.
    pub fn mirrored_by(self, key: Field<String>) -> Self {
        Self { computed: true, keyed_by: Some(key.name), ..self }
    }

    /// A collection for which empty means "none" and null means "not managed". A collection of objects is declared as
    /// an attribute and not as blocks, since only then can a configuration say both. Core still accepts block syntax
    /// for it.
    pub fn managed_if_set(self) -> Self {
        Self { is_block: false, computed: true, null_is_not_empty: true, ..self }
    }

    /// An argument that stock lacks. When standing in for stock, it is in the schema only if the stack uses it.
    pub fn extra(self) -> Self {
        Self { extra: true, ..self }
    }

    /// Leaves the argument out of a generated configuration. That is for one that mirrors the service, and would own
    /// what it lists if it were written out.
    pub fn never_generated(self) -> Self {
        Self { is_never_generated: true, ..self }
    }

    /// For an argument that never shows drift. `why` is a sentence for its reference page.
    pub fn not_read_back(self, why: &'static str) -> Self {
        Self { why_not_read_back: Some(why), ..self }
    }

    /// For an argument that only tells the provider what to do.
    pub fn only_in_state(self) -> Self {
        self.not_read_back("The service does not store it.")
    }

    /// Objects that only the provider sets, as an attribute in place of blocks.
    pub fn read_only(self) -> Self {
        Self { is_block: false, optional: false, computed: true, ..self }
    }

    /// A list whose null items are passed over, where they would otherwise be an error.
    pub fn skips_nulls(self) -> Self {
        Self { skips_nulls: true, ..self }
    }

    pub fn means(self, meaning: impl Meaning + 'static) -> Self {
        Self { meaning: Some(Arc::new(meaning)), ..self }
    }

    pub fn validated(mut self, validator: impl Fn(&Value) -> Option<String> + Send + Sync + 'static) -> Self {
        self.validators.push(Arc::new(validator));
        self
    }

    /// Validates a string, or each string of a list or set.
    pub fn each_text(self, rule: impl Fn(&str) -> Option<String> + Send + Sync + 'static) -> Self {
        self.validated(move |value| value.items().iter().chain([value]).filter_map(Value::as_str).find_map(&rule))
    }

    /// Allows at most one nested block.
    pub fn at_most_one(self) -> Self {
        self.validated(|value| (value.items().len() > 1).then(|| "may be given only once".to_owned()))
    }

    pub fn one_of(self, allowed: &'static [&'static str]) -> Self {
        self.each_text(move |text| (!allowed.contains(&text)).then(|| format!("must be one of {allowed:?}")))
    }

    pub fn between(self, least: i64, most: i64) -> Self {
        self.validated(move |value| {
            let fits =
                matches!(value, Value::Number(digits) if digits.parse().is_ok_and(|n| (least..=most).contains(&n)));
            (!fits).then(|| format!("must be a whole number from {least} to {most}"))
        })
    }

    /// The attributes of each item, for a list or set of objects.
    pub fn nested(&self) -> Option<&Block> {
        match &self.kind {
            Type::List(item) | Type::Set(item) => match item.as_ref() {
                Type::Object(block) => Some(block),
                _ => None,
            },
            _ => None,
        }
    }
}
