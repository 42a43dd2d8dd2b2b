//! `KAFKA_*` variables, as the broker's image turns them into `server.properties`.

pub(crate) mod dotenv;
mod image;
mod naming;

use std::collections::HashMap;

use kafconf_validator::embedded::{self, CUT_VALUE, IGNORED_VARIABLE, LISTENERS_OWN, quote};
use kafconf_validator::{Finding, Platform, Rule, catalog};

pub(crate) use self::image::Image;
use self::image::{Maker, Tag};
pub(crate) use self::naming::Naming;
use crate::document::{Extent, Form, Found, Setting, Written};
use crate::{keys, template};

/// What a start-up script, or an image that we do not know, commonly gives a node.
pub(crate) const OFTEN_GIVEN: [&str; 8] = [
    "advertised.listeners",
    "broker.id",
    "broker.rack",
    "controller.quorum.voters",
    "listeners",
    "log.dir",
    "log.dirs",
    "node.id",
];

/// Keys without which no container is taken for a broker, unless its image says so.
const SIGNS_OF_A_BROKER: [&str; 3] = ["advertised.host.name", "advertised.listeners", "process.roles"];

/// The scripts with which the images start a broker.
const ENTRY_POINTS: [&str; 4] = ["/docker/run", "kafka/run.sh", "/run.sh", "start-kafka.sh"];

pub(crate) struct Variable {
    pub name: Written,
    /// A value that comes from elsewhere has [`crate::template::BLANK`] for its text.
    pub value: Written,
    /// What is wrong with it as an entry of a Compose list.
    pub slip: Option<&'static str>,
}

/// Variables, and what is known of the container that gets them.
pub(crate) struct Container {
    pub form: Form,
    pub name: Written,
    pub image: Option<Image>,
    pub variables: Vec<Variable>,
    /// The words of its own command, if it has one.
    pub command: Option<String>,
    /// What gives it settings that cannot be seen.
    pub gap: Option<String>,
}

impl Container {
    /// Variables by themselves.
    pub fn bare(name: Written, variables: Vec<Variable>) -> Self {
        Self { form: Form::Variables, name, image: None, variables, command: None, gap: None }
    }

    /// Its broker settings, if it is a broker.
    pub fn read(self) -> Option<Found> {
        let naming = match &self.image {
            Some(image) if image.maker == Maker::Bitnami => Naming::Cfg,
            None if self.variables.iter().any(|variable| variable.name.text.starts_with("KAFKA_CFG_")) => Naming::Cfg,
            _ => Naming::Plain,
        };
        let mut found = Found::new(self.form, self.name.clone(), Extent::Part, Vec::new());
        found.naming = Some(naming);
        found.stated.platform = Some(Platform::Kafka);
        found.gap = self.gap.clone();
        self.add_settings(naming, &mut found);

        let starts_as_usual = self.command.as_deref().is_none_or(starts_broker);
        // What an image fills in, it does in its own entry point.
        let image = if starts_as_usual { self.image.as_ref() } else { None };
        if image.is_none() && !self.seems_a_broker(&found) {
            return None;
        }
        self.add_command(naming, &mut found);
        if let Some(image) = &self.image {
            image.state_version(&mut found);
        }
        // Without any variable, an image runs on its own file.
        let is_whole = found.gap.is_none() && starts_as_usual && !found.settings.is_empty();
        match image {
            _ if !is_whole => {}
            Some(image) if image.is_preset || (image.maker == Maker::Bitnami && !found.states_mode()) => {}
            Some(image) => {
                found.extent = Extent::Node;
                image.fill_in(&mut found, |name| self.variables.iter().any(|variable| variable.name.text == name));
            }
            None if found.states_mode() && found.get("listeners").is_some() => {
                found.extent = Extent::Node;
                let keys = catalog::keys(kafconf_validator::Release::BUNDLED).map(|key| key.name);
                let replication = keys.filter(|key| key.ends_with(".replication.factor") || key.ends_with(".min.isr"));
                found.may_be_given(OFTEN_GIVEN.into_iter().chain(replication).chain([LISTENERS_OWN]));
                if naming == Naming::Cfg {
                    found.may_be_given(["listener.security.protocol.map", "controller.listener.names"]);
                }
            }
            None => {}
        }
        Some(found)
    }

    fn seems_a_broker(&self, found: &Found) -> bool {
        let keys = found.keys();
        let is_telling = |key: &str| keys::is_telling(key) || embedded::nearest_key(key).is_some_and(keys::is_telling);
        let telling = keys.iter().filter(|key| **key != "broker.id" && is_telling(key)).count();
        let is_enough = if self.form == Form::Variables { telling >= 1 } else { telling >= 2 };
        let is_named_so = found.naming == Some(Naming::Cfg) && self.image.is_none() && !keys.is_empty();
        is_enough || is_named_so || keys.iter().any(|key| SIGNS_OF_A_BROKER.contains(key))
    }

    fn add_settings(&self, naming: Naming, found: &mut Found) {
        // Of two variables with one name, the container gets the last.
        let last: HashMap<&str, usize> =
            self.variables.iter().map(|variable| variable.name.text.as_str()).zip(0..).collect();
        for (index, variable) in self.variables.iter().enumerate() {
            let name = variable.name.text.as_str();
            let Some(key) = naming.key(name) else {
                self.add_misnamed(naming, variable, found);
                continue;
            };
            // Beside an unknown image, any other variable may be the image's own, or an application's.
            let is_key = embedded::is_broker_key(&key) && key != "port"
                || key.len() > 12 && embedded::nearest_key(&key).is_some();
            let is_meant = self.image.is_some() || name.starts_with("KAFKA_CFG_") || is_key;
            let is_repeated = last[name] != index && self.variables[last[name]].value.text == variable.value.text;
            if is_meant && !is_repeated {
                let setting = self.setting(&key, variable, found);
                if self.form == Form::Compose
                    && let Some(slip) = variable.slip
                {
                    let message = format!("{} {slip}", quote(name));
                    remark(
                        IGNORED_VARIABLE,
                        &setting,
                        message,
                        &format!("write {}", quote(&format!("- {name}=..."))),
                        found,
                    );
                }
                found.settings.push(setting);
            }
        }
    }

    /// The images write a value into the file as it is, so Java reads its backslashes and its line ends.
    fn setting(&self, key: &str, variable: &Variable, found: &mut Found) -> Setting {
        let mut value = variable.value.clone();
        if matches!(key, "listeners" | "advertised.listeners") {
            value.text = template::without_templated_hosts(&value.text);
        }
        let mut setting = Setting::written(key, &variable.name, &value);
        let Some(value) = setting.value.as_deref().filter(|value| value.is_ascii()) else { return setting };
        let entry = format!("{}{value}", &setting.entry[..setting.value_at]);
        let mut entries = embedded::properties(&entry);
        let Some(first) = entries.next() else { return setting };
        if entries.next().is_some() {
            if !self.image.as_ref().is_some_and(|image| matches!(image.maker, Maker::Apache | Maker::Confluent)) {
                return setting;
            }
            let message = format!("Kafka would read only the first line of {}", quote(&variable.name.text));
            remark(
                CUT_VALUE,
                &setting,
                message,
                "end each line but the last with `\\`, or write it on one line",
                found,
            );
        }
        setting.value = Some(first.value);
        setting.entry = entry[first.span].to_owned();
        setting
    }

    /// A variable that would set a key on an image of the other kind.
    fn add_misnamed(&self, naming: Naming, variable: &Variable, found: &mut Found) {
        let name = &variable.name.text;
        let Some(key) = naming.other().key(name).filter(|key| embedded::is_broker_key(key)) else { return };
        let meant = naming.variable(&key);
        let is_images_own = matches!(key.as_str(), "log.dir" | "port");
        if is_images_own || self.variables.iter().any(|other| other.name.text == meant) {
            return;
        }
        let setting = Setting::written(&key, &variable.name, &variable.value);
        let is_certain = self.image.as_ref().is_some_and(|image| match &image.tag {
            // We have not seen which names Bitnami's images for Kafka 4 take.
            Tag::Version(version) => image.maker != Maker::Bitnami || version.release().major < 4,
            Tag::Latest | Tag::Unknown => image.maker != Maker::Bitnami,
        });
        if is_certain {
            let message = format!("this image does not read {}, so the key keeps its default", quote(name));
            remark(IGNORED_VARIABLE, &setting, message, &format!("name it {}", quote(&meant)), found);
        } else {
            found.settings.push(setting);
        }
    }

    /// What a command exports, or passes as `--override key=value`, is known only when it runs.
    fn add_command(&self, naming: Naming, found: &mut Found) {
        let Some(command) = &self.command else { return };
        let words = command.split(|character: char| !character.is_ascii_alphanumeric() && !"._=".contains(character));
        let names = words.filter_map(|word| Some(word.split_once('=')?.0));
        let keys = names.filter_map(|name| naming.key(name).or_else(|| Some(name.to_owned())));
        for key in keys.filter(|key| embedded::is_broker_key(key)).take(100) {
            match found.settings.iter_mut().rev().find(|setting| setting.key == key) {
                Some(setting) => *setting = setting.clone().into_unknown(),
                None => found.settings.push(Setting::implied(&key, None)),
            }
        }
    }
}

/// Whether a command runs the image's own entry point, and no other script that might change the settings.
fn starts_broker(command: &str) -> bool {
    let is_entry_point = |word: &str| ENTRY_POINTS.iter().any(|end| word.ends_with(end));
    let words = || command.split([' ', '\n', ';', '"', '\'']);
    let is_other_script =
        |word: &str| word.ends_with(".sh") && !is_entry_point(word) && !word.ends_with("entrypoint.sh");
    words().any(is_entry_point) && !words().any(|word| is_other_script(word) || word == "sed")
}

fn remark(rule: &Rule, setting: &Setting, message: String, help: &str, found: &mut Found) {
    let finding = Finding { key: Some(setting.key.clone()), ..embedded::finding(rule, message, help) };
    found.remarks.extend(setting.place.clone().map(|place| (finding, place)));
}
