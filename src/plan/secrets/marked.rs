//! Lists the values that a plan or a state marks as sensitive.

use serde_json::{Result, Value};

use super::exemptions::{Exemptions, is_plain_parameter};
use crate::plan::json::Lazy;
use crate::plan::value::path_to_key;

pub struct MarkedValue {
    /// The address of the resource or action that has it, or `output.NAME`.
    pub address: String,
    /// The top-level attribute in which it lies; `None` for a value that is marked whole.
    pub attribute: Option<String>,
    pub value: Value,
    pub is_exempt: bool,
}

pub struct MarkFinder<'a> {
    exemptions: &'a Exemptions,
    pub found: Vec<MarkedValue>,
}

impl<'a> MarkFinder<'a> {
    pub fn new(exemptions: &'a Exemptions) -> Self {
        Self { exemptions, found: Vec::new() }
    }

    /// Adds the parts of `values` that `marks` marks.
    pub fn add(&mut self, address: &str, values: Lazy, marks: Lazy) -> Result<()> {
        if !marks.may_mark() {
            return Ok(());
        }
        let (values, marks) = (values.parse()?, marks.parse()?);
        let Value::Object(attributes) = &marks else {
            self.walk(address, None, address, &values, &marks);
            return Ok(());
        };
        for (name, marks) in attributes {
            let found = self.found.len();
            self.walk(address, Some(name), &path_to_key(address, name), &values[name], marks);
            if name == "value" && is_plain_parameter(address, &values) {
                self.found[found..].iter_mut().for_each(|marked| marked.is_exempt = true);
            }
        }
        Ok(())
    }

    /// Adds an output that is declared sensitive.
    pub fn add_output(&mut self, name: &str, value: &Value) {
        let address = format!("output.{name}");
        self.walk(&address, None, &address, value, &Value::Bool(true));
    }

    fn walk(
        &mut self,
        address: &str,
        attribute: Option<&str>,
        path: &str,
        value: &Value,
        marks: &Value,
    ) {
        let is_exempt = self.exemptions.names(path);
        match marks {
            Value::Bool(false) | Value::Null => {}
            Value::Array(items) if !is_exempt => {
                for (index, marks) in items.iter().enumerate() {
                    let path = format!("{path}[{index}]");
                    self.walk(address, attribute, &path, &value[index], marks);
                }
            }
            Value::Object(fields) if !is_exempt => {
                for (key, marks) in fields {
                    self.walk(address, attribute, &path_to_key(path, key), &value[key], marks);
                }
            }
            _ => self.found.push(MarkedValue {
                address: address.to_owned(),
                attribute: attribute.map(str::to_owned),
                value: value.clone(),
                is_exempt,
            }),
        }
    }
}
