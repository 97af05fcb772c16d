//! Linking files into a pool, and cutting from it the types that one method needs.

use std::collections::{BTreeMap, BTreeSet};

use gcs_contract::{Error, Result};
use gcs_intermediary::Skipped;
use prost_reflect::prost_types::method_options::IdempotencyLevel;
use prost_reflect::prost_types::{
    DescriptorProto, EnumDescriptorProto, FileDescriptorProto, FileDescriptorSet, MessageOptions,
    MethodOptions,
};
use prost_reflect::{DescriptorPool, Kind, MessageDescriptor};

/// `Any` has a JSON form only if its content's type is known. Under this name it is a plain message.
const ANY: (&str, &str) = ("google.protobuf.Any", "google.protobuf.PackedAny");

/// Parsed files that are not linked yet.
#[derive(Default)]
pub(super) struct Files {
    pub(super) by_name: BTreeMap<String, FileDescriptorProto>,
    /// Those whose services are offered.
    pub(super) offered: BTreeSet<String>,
    pub(super) skipped: Vec<Skipped>,
}

impl Files {
    pub(super) fn all_of(files: impl IntoIterator<Item = FileDescriptorProto>) -> Self {
        let by_name: BTreeMap<_, _> =
            files.into_iter().map(|file| (file.name().to_owned(), file)).collect();
        Self { offered: by_name.keys().cloned().collect(), by_name, skipped: Vec::new() }
    }

    /// Options are dropped, so an import that is missing matters only if one of its types is used.
    pub(super) fn link(&mut self) -> DescriptorPool {
        let mut pool = DescriptorPool::global();
        self.by_name.retain(|name, _| pool.get_file_by_name(name).is_none());
        let mut pending: Vec<_> = self.by_name.keys().map(|name| (name.clone(), None)).collect();
        while let Some((name, file)) = pending.pop() {
            let Some(mut file): Option<FileDescriptorProto> = file else {
                // It comes up again after its imports.
                if let Some(file) = self.by_name.remove(&name) {
                    let imports: Vec<_> =
                        file.dependency.iter().map(|import| (import.clone(), None)).collect();
                    pending.extend([(name, Some(file))].into_iter().chain(imports));
                }
                continue;
            };
            let public: Vec<_> = file
                .public_dependency
                .iter()
                .filter_map(|at| file.dependency.get(*at as usize).cloned())
                .collect();
            let (found, missing): (Vec<_>, Vec<_>) =
                file.dependency.drain(..).partition(|it| pool.get_file_by_name(it).is_some());
            file.public_dependency =
                (0..).zip(&found).filter(|(_, it)| public.contains(it)).map(|(at, _)| at).collect();
            (file.dependency, file.weak_dependency) = (found, Vec::new());
            strip(&mut file);
            let is_built_in = file.package() == "google.protobuf";
            if let Err(error) = pool.add_file_descriptor_proto(file)
                && !is_built_in
            {
                let hint = format!(
                    "; not found or not usable: {} (allow_references adds folders to look in)",
                    missing.join(", ")
                );
                self.skipped.push(Skipped::new(
                    name,
                    format!("{error}{}", if missing.is_empty() { "" } else { &hint }),
                ));
            }
        }
        pool
    }
}

fn strip(file: &mut FileDescriptorProto) {
    if file.syntax() == "editions" {
        file.syntax = None;
    }
    (file.options, file.extension) = (None, Vec::new());
    file.message_type.iter_mut().for_each(strip_message);
    file.enum_type.iter_mut().for_each(strip_enum);
    for service in &mut file.service {
        service.options = None;
        for options in service.method.iter_mut().filter_map(|method| method.options.as_mut()) {
            // The parser leaves options as they were written.
            let says = |name: &str, value: &str| {
                (options.uninterpreted_option.iter()).any(|it| {
                    it.name.iter().any(|it| it.name_part == name) && it.identifier_value() == value
                })
            };
            let has_no_effects = says("idempotency_level", "NO_SIDE_EFFECTS")
                .then_some(IdempotencyLevel::NoSideEffects.into());
            *options = MethodOptions {
                deprecated: Some(options.deprecated() || says("deprecated", "true")),
                idempotency_level: options.idempotency_level.or(has_no_effects),
                uninterpreted_option: Vec::new(),
            };
        }
    }
}

fn strip_message(message: &mut DescriptorProto) {
    let is_entry = message.options.as_ref().is_some_and(MessageOptions::map_entry);
    message.options =
        is_entry.then(|| MessageOptions { map_entry: Some(true), ..MessageOptions::default() });
    (message.extension, message.extension_range, message.reserved_range, message.reserved_name) =
        Default::default();
    message.field.iter_mut().for_each(|field| field.options = None);
    message.oneof_decl.iter_mut().for_each(|oneof| oneof.options = None);
    message.nested_type.iter_mut().for_each(strip_message);
    message.enum_type.iter_mut().for_each(strip_enum);
}

/// Aliases are dropped with the option that allows them.
fn strip_enum(declared: &mut EnumDescriptorProto) {
    let mut numbers = BTreeSet::new();
    declared.value.retain(|value| numbers.insert(value.number));
    declared.value.iter_mut().for_each(|value| value.options = None);
    (declared.options, declared.reserved_range, declared.reserved_name) = Default::default();
}

pub(super) fn plain_name(message: &MessageDescriptor) -> &str {
    if message.full_name() == ANY.0 { ANY.1 } else { message.full_name() }
}

/// The top-level types that `roots` need, in an order and under file names that depend on nothing else.
pub(super) fn needed_by(roots: [MessageDescriptor; 2]) -> Result<FileDescriptorSet> {
    let mut pending: Vec<_> = roots.map(|it| (Kind::Message(it), None)).into();
    // For each file: itself, its types that are needed, and the files that those need.
    let mut files = BTreeMap::<String, (_, BTreeSet<String>, BTreeSet<String>)>::new();
    while let Some((kind, user)) = pending.pop() {
        let (file, full_name) = match &kind {
            Kind::Message(it) => (it.parent_file(), it.full_name()),
            Kind::Enum(it) => (it.parent_file(), it.full_name()),
            _ => continue,
        };
        let qualified = |name: &str| format!("{}.{name}", file.package_name());
        let within = full_name[file.package_name().len()..].trim_start_matches('.');
        let top = within.split('.').next().unwrap_or_default();
        if let Some(user) =
            user.filter(|user: &String| user != file.name()).and_then(|user| files.get_mut(&user))
        {
            user.2.insert(file.name().into());
        }
        if files
            .entry(file.name().into())
            .or_insert_with(|| (file.clone(), BTreeSet::new(), BTreeSet::new()))
            .1
            .insert(top.into())
        {
            let mut messages =
                Vec::from_iter(file.parent_pool().get_message_by_name(&qualified(top)));
            while let Some(message) = messages.pop() {
                pending
                    .extend(message.fields().map(|field| (field.kind(), Some(file.name().into()))));
                messages.extend(message.child_messages());
            }
        }
    }
    let renamed = |name: &String| {
        let (file, types, _) =
            files.get(name).ok_or_else(|| Error::invalid("a file is missing"))?;
        Ok(format!("{}/{}.proto", file.package_name(), types.first().map_or("", String::as_str)))
    };
    let mut set = FileDescriptorSet::default();
    for (name, (file, types, imports)) in &files {
        let (whole, pool) = (file.file_descriptor_proto(), file.parent_pool());
        let names = || types.iter().map(|name| format!("{}.{name}", file.package_name()));
        let mut cut = FileDescriptorProto {
            name: Some(renamed(name)?),
            package: whole.package.clone(),
            syntax: whole.syntax.clone().filter(|it| it == "proto3"),
            dependency: imports
                .iter()
                .map(renamed)
                .collect::<Result<BTreeSet<_>>>()?
                .into_iter()
                .collect(),
            message_type: names()
                .filter_map(|it| Some(pool.get_message_by_name(&it)?.descriptor_proto().clone()))
                .collect(),
            enum_type: names()
                .filter_map(|it| Some(pool.get_enum_by_name(&it)?.enum_descriptor_proto().clone()))
                .collect(),
            ..FileDescriptorProto::default()
        };
        for message in cut
            .message_type
            .iter_mut()
            .filter(|it| it.name() == "Any" && file.package_name() == "google.protobuf")
        {
            message.name = ANY.1.rsplit('.').next().map(Into::into);
        }
        settle(&mut cut.message_type, &mut cut.enum_type);
        set.file.push(cut);
    }
    set.file.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(set)
}

fn settle(messages: &mut [DescriptorProto], enums: &mut [EnumDescriptorProto]) {
    messages.sort_by(|a, b| a.name.cmp(&b.name));
    enums.sort_by(|a, b| a.name.cmp(&b.name));
    enums.iter_mut().for_each(strip_enum);
    for message in messages {
        strip_message(message);
        message.field.sort_by_key(|field| field.number);
        for field in
            message.field.iter_mut().filter(|it| it.type_name().strip_prefix('.') == Some(ANY.0))
        {
            field.type_name = Some(format!(".{}", ANY.1));
        }
        settle(&mut message.nested_type, &mut message.enum_type);
    }
}
