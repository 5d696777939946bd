//! Executes a GraphQL document against the fake GitHub, so that a reply holds only what was asked.

use graphql_parser::query::{
    Definition, Directive, OperationDefinition, Selection, SelectionSet, TypeCondition,
    Value as Literal, parse_query,
};
use serde_json::{Map, Value, json};

use super::answer::{Answer, Asked, Outcome};
use super::auth::Token;
use super::objects::Problem;
use super::state::State;

struct Execution<'a, 'd> {
    state: &'a mut State,
    token: Token,
    variables: &'a Value,
    document: &'a [Definition<'d, &'d str>],
    errors: Vec<Value>,
}

impl State {
    pub fn graphql(&mut self, asked: &Asked) -> Outcome {
        let token = self.authenticate(&asked.bearer)?;
        let failure = |message: String| Answer::new(200, json!({"errors": [{"message": message}]}));
        let text = asked.body["query"].as_str().unwrap_or_default();
        let document = parse_query::<&str>(text).map_err(|error| failure(error.to_string()))?;
        let (root, selection) = match document.definitions.first() {
            Some(Definition::Operation(OperationDefinition::Query(it))) => {
                ("Query", &it.selection_set)
            }
            Some(Definition::Operation(OperationDefinition::Mutation(it))) => {
                ("Mutation", &it.selection_set)
            }
            _ => return Err(failure("the fake wants a named operation first".into())),
        };
        let (variables, document) = (&asked.body["variables"], &document.definitions[..]);
        let mut execution =
            Execution { state: self, token, variables, document, errors: Vec::new() };
        let data = execution.complete(json!({"__typename": root}), selection);
        let errors = execution.errors;
        // A field that the schema lacks fails the whole query. Other errors leave partial data.
        Ok(Answer::new(
            200,
            match errors.iter().find(|error| error["type"].is_null()) {
                Some(invalid) => json!({"errors": [invalid]}),
                None if errors.is_empty() => json!({"data": data}),
                None => json!({"data": data, "errors": errors}),
            },
        ))
    }
}

impl<'d> Execution<'_, 'd> {
    fn complete(&mut self, value: Value, selection: &SelectionSet<'d, &'d str>) -> Value {
        match value {
            Value::Array(items) => {
                items.into_iter().map(|it| self.complete(it, selection)).collect()
            }
            Value::Object(_) => {
                let mut fields = Map::new();
                self.select(&value, selection, &mut fields);
                fields.into()
            }
            scalar => scalar,
        }
    }

    fn select(
        &mut self,
        object: &Value,
        selection: &SelectionSet<'d, &'d str>,
        out: &mut Map<String, Value>,
    ) {
        for item in &selection.items {
            match item {
                Selection::Field(field) if self.included(&field.directives) => {
                    let arguments =
                        self.object(field.arguments.iter().map(|(name, it)| (name, it)));
                    let found = self.state.field(&self.token, object, field.name, &arguments);
                    let value = found.unwrap_or_else(|Problem(kind, message)| {
                        self.errors
                            .push(json!({"type": kind, "message": message, "path": [field.name]}));
                        Value::Null
                    });
                    let value = self.complete(value, &field.selection_set);
                    out.insert(field.alias.unwrap_or(field.name).into(), value);
                }
                Selection::Field(_) => {}
                Selection::InlineFragment(fragment) => {
                    let on = fragment.type_condition.as_ref();
                    if on.is_none_or(|TypeCondition::On(name)| object["__typename"] == *name) {
                        self.select(object, &fragment.selection_set, out);
                    }
                }
                Selection::FragmentSpread(spread) => {
                    let fragment = self.document.iter().find_map(|definition| match definition {
                        Definition::Fragment(it) if it.name == spread.fragment_name => Some(it),
                        _ => None,
                    });
                    self.select(
                        object,
                        &fragment.expect("the fragment is defined").selection_set,
                        out,
                    );
                }
            }
        }
    }

    fn included(&self, directives: &[Directive<'d, &'d str>]) -> bool {
        directives.iter().all(|it| self.literal(&it.arguments[0].1) == (it.name == "include"))
    }

    fn object<'v>(
        &self,
        fields: impl Iterator<Item = (&'v &'d str, &'v Literal<'d, &'d str>)>,
    ) -> Value
    where
        'd: 'v,
    {
        fields.map(|(name, value)| (*name, self.literal(value))).collect()
    }

    fn literal(&self, literal: &Literal<'d, &'d str>) -> Value {
        match literal {
            Literal::Variable(name) => self.variables[name].clone(),
            Literal::Int(number) => json!(number.as_i64()),
            Literal::Float(number) => json!(number),
            Literal::String(text) => json!(text),
            Literal::Enum(name) => json!(name),
            Literal::Boolean(truth) => json!(truth),
            Literal::Null => Value::Null,
            Literal::List(items) => items.iter().map(|item| self.literal(item)).collect(),
            Literal::Object(fields) => self.object(fields.iter()),
        }
    }
}
