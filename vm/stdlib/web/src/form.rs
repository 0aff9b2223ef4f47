//! The fields and files of a form in the request's body.

use crate::globals::Incoming;
use crate::multipart::{self, Part};
use hathi_files::functions::manage::temporary_file;
use hathi_runtime::number::string_to_int;
use hathi_runtime::prelude::*;
use hathi_runtime::vm::{bytes_of, parse_quantity};
use hathi_strings::query::{self, register_variable};
use hathi_strings::url::split_at_byte;
use std::io::Write;
use std::path::PathBuf;

php_ini!(fixed "enable_post_data_reading" = Some("1"));
php_ini!(fixed "file_uploads" = Some("1"));
php_ini!(fixed "max_file_uploads" = Some("20"));
php_ini!(fixed "max_multipart_body_parts" = Some("-1"));
php_ini!(fixed "post_max_size" = Some("8M"));
php_ini!(fixed "upload_max_filesize" = Some("2M"));
php_ini!(fixed "upload_tmp_dir" = None);

php_class!("class RequestParseBodyException extends Exception {}");

const LIMITS: [&str; 5] =
    ["max_file_uploads", "max_input_vars", "max_multipart_body_parts", "post_max_size", "upload_max_filesize"];

/// PHP's `UPLOAD_ERR_*`.
#[derive(Clone, Copy)]
enum UploadError {
    IniSize = 1,
    FormSize = 2,
    Partial = 3,
    NoFile = 4,
    NoDirectory = 6,
    CannotWrite = 7,
}

#[derive(Default)]
pub struct Form {
    pub fields: Array,
    pub files: Array,
}

/// The files that the script has not moved. They are removed when the request ends.
#[derive(Default)]
struct Uploads(Vec<PathBuf>);

impl Drop for Uploads {
    fn drop(&mut self) {
        self.0.iter().for_each(|path| _ = std::fs::remove_file(path));
    }
}

/// Reads a form under the limits of the settings, or those of `request_parse_body()`.
struct Reader<'a> {
    vm: &'a mut Vm,
    options: &'a Array,
}

impl Reader<'_> {
    fn limit(&self, name: &str) -> i64 {
        let given = self.options.get(name).and_then(|value| value.as_int());
        given.unwrap_or_else(|| parse_quantity(&self.vm.ini(name).unwrap_or_default()))
    }

    /// A limit passed is a warning, or an exception inside `request_parse_body()`.
    fn object(&mut self, problem: impl std::fmt::Display) -> Res<()> {
        match self.vm.running_function() {
            Some(_) => Err(self.vm.throw("RequestParseBodyException", problem)),
            None => self.vm.warn(format_args!("PHP Request Startup: {problem}")),
        }
    }

    fn admits(&mut self, body: &[u8]) -> Res<bool> {
        let (length, most) = (body.len(), self.limit("post_max_size"));
        if most <= 0 || length as i64 <= most {
            return Ok(true);
        }
        self.object(format_args!("POST Content-Length of {length} bytes exceeds the limit of {most} bytes"))
            .map(|()| false)
    }

    /// `None` if the type is not that of a form.
    fn read(&mut self, kind: &[u8], body: &[u8]) -> Res<Option<Form>> {
        Ok(Some(match &split_at_byte(kind, b';').0.trim_ascii().to_ascii_lowercase()[..] {
            b"application/x-www-form-urlencoded" => {
                Form { fields: query::parse(self.vm, body, b"&")?, files: Array::new() }
            }
            b"multipart/form-data" => match multipart::parameter(kind, "boundary") {
                Some(boundary) => self.read_parts(body, &boundary)?,
                None => self.object("Missing boundary in multipart/form-data POST data").map(|()| Form::default())?,
            },
            _ => return Ok(None),
        }))
    }

    fn read_parts(&mut self, body: &[u8], boundary: &[u8]) -> Res<Form> {
        let (most_fields, most_files) = (self.limit("max_input_vars"), self.limit("max_file_uploads"));
        let most_parts = Some(self.limit("max_multipart_body_parts")).filter(|&most| most >= 0);
        let most_parts = most_parts.unwrap_or(most_fields.saturating_add(most_files));
        let (mut form, mut fields, mut files, mut form_limit) = (Form::default(), 0, 0, 0);
        let advice = |setting| format!("To increase the limit change {setting} in php.ini.");
        for (count, part) in (0..).zip(multipart::parts(body, boundary)) {
            if count == most_parts {
                let advice = advice("max_multipart_body_parts");
                self.object(format_args!("Multipart body parts limit exceeded {most_parts}. {advice}"))?;
                break;
            }
            let disposition = part.header("content-disposition").unwrap_or_default();
            let Some(name) = multipart::parameter(disposition, "name") else { continue };
            match multipart::parameter(disposition, "filename") {
                None => {
                    fields += 1;
                    if fields <= most_fields {
                        register_variable(self.vm, &mut form.fields, &name, part.contents.into());
                    } else if fields - 1 == most_fields {
                        self.object(format_args!(
                            "Input variables exceeded {most_fields}. {}",
                            advice("max_input_vars")
                        ))?;
                    }
                    if name.eq_ignore_ascii_case(b"MAX_FILE_SIZE") {
                        form_limit = string_to_int(part.contents);
                    }
                }
                Some(path) if self.vm.ini_flag("file_uploads") => {
                    files += i64::from(!path.is_empty());
                    if files <= most_files {
                        let saved = self.save(&part, &path, form_limit);
                        describe_upload(self.vm, &mut form.files, &name, &path, &part, saved);
                    } else if files - 1 == most_files && !path.is_empty() {
                        self.object("Maximum number of allowable file uploads has been exceeded")?;
                    }
                }
                Some(_) => {}
            }
            self.vm.poll()?;
        }
        Ok(form)
    }

    /// The host chose to take the request, so this needs no grant.
    fn save(&mut self, part: &Part, client_path: &[u8], form_limit: i64) -> Result<PathBuf, UploadError> {
        let exceeds = |most: i64| most > 0 && part.contents.len() as i64 > most;
        match () {
            () if client_path.is_empty() => return Err(UploadError::NoFile),
            () if exceeds(self.limit("upload_max_filesize")) => return Err(UploadError::IniSize),
            () if exceeds(form_limit) => return Err(UploadError::FormSize),
            () if !part.is_whole => return Err(UploadError::Partial),
            () => {}
        }
        let chosen = self.vm.ini("upload_tmp_dir").filter(|directory| !directory.is_empty());
        let directory = chosen.unwrap_or_else(|| hathi_files::functions::manage::temporary_directory(self.vm));
        let created = temporary_file(hathi_runtime::vm::path_of(&directory), b"php");
        let (mut file, path) = created.map_err(|_| UploadError::NoDirectory)?;
        self.vm.local::<Uploads>().0.push(path.clone());
        file.write_all(part.contents).map(|()| path).map_err(|_| UploadError::CannotWrite)
    }
}

/// A field `a[b]` gives `$_FILES['a']['name']['b']` and so on.
fn describe_upload(
    vm: &mut Vm,
    files: &mut Array,
    field: &[u8],
    path: &[u8],
    part: &Part,
    saved: Result<PathBuf, UploadError>,
) {
    let (head, subscripts) = field.split_at(memchr::memchr(b'[', field).unwrap_or(field.len()));
    // Brackets that do not pair up could reach into another field's description.
    let mut pairs = subscripts.split_inclusive(|&byte| byte == b']');
    if head.contains(&b']') || !pairs.all(|pair| matches!(pair, [b'[', inside @ .., b']'] if !inside.contains(&b'['))) {
        return;
    }
    let kind = part.header("content-type").filter(|_| saved.is_ok()).unwrap_or_default();
    let facts: [(&[u8], Value); 6] = [
        (b"name", path[memchr::memrchr2(b'/', b'\\', path).map_or(0, |slash| slash + 1)..].into()),
        (b"full_path", path.into()),
        (b"type", split_at_byte(kind, b';').0.into()),
        (b"tmp_name", saved.as_deref().map(bytes_of).unwrap_or_default().into()),
        (b"error", saved.as_ref().map_or_else(|&error| error as i64, |_| 0).into()),
        (b"size", saved.as_ref().map_or(0, |_| part.contents.len()).into()),
    ];
    for (fact, value) in facts {
        register_variable(vm, files, &[head, b"[", fact, b"]", subscripts].concat(), value);
    }
}

fn content_type(vm: &mut Vm) -> Option<Vec<u8>> {
    Some(vm.local::<Incoming>().0.as_ref()?.headers.get(http::header::CONTENT_TYPE)?.as_bytes().into())
}

/// Keeps the body for `php://input`, and reads it as a form if that is wanted and it is one.
pub fn accept_body(vm: &mut Vm, body: &[u8], wants_form: bool) -> Res<Option<Form>> {
    let kind = content_type(vm).unwrap_or_default();
    let mut reader = Reader { vm, options: &Array::new() };
    if wants_form && !reader.admits(body)? {
        return Ok(None);
    }
    let form = if wants_form { reader.read(&kind, body)? } else { None };
    if form.is_none() || !kind.to_ascii_lowercase().starts_with(b"multipart/") {
        vm.reserve(body.len())?;
        hathi_files::set_request_body(vm, Str::new(body));
    }
    Ok(form)
}

#[php("request_parse_body(?array $options = null): array")]
fn request_parse_body(vm: &mut Vm, given: Option<&Array>) -> Res<Array> {
    let mut options = Array::new();
    for (key, value) in given.iter().flat_map(|given| given.iter()) {
        let refuse =
            |vm: &mut Vm, what: String| vm.throw("ValueError", format_args!("Invalid {what} in $options argument"));
        let name = match key {
            Key::Int(_) => return Err(refuse(vm, "integer key".into())),
            Key::Str(name) if name.is_empty() => return Err(refuse(vm, "empty string key".into())),
            Key::Str(name) => LIMITS.iter().find(|known| name.eq_ignore_ascii_case(known.as_bytes())),
        };
        let name = name.ok_or_else(|| refuse(vm, format!("key \"{key}\"")))?;
        let limit = value.as_int().or_else(|| value.as_str().map(|text| parse_quantity(text)));
        options.set(*name, limit.ok_or_else(|| refuse(vm, format!("{} value", value.given_name())))?);
    }
    let (kind, body) = (content_type(vm), hathi_files::request_body(vm));
    let mut reader = Reader { vm, options: &options };
    let Some(kind) = kind else {
        return reader.object("Request does not provide a content type").map(|()| Array::new());
    };
    reader.admits(&body)?;
    let Some(form) = reader.read(&kind, &body)? else {
        let kind = hathi_files::report::text(split_at_byte(&kind, b';').0);
        return reader.object(format_args!("Content-Type \"{kind}\" is not supported")).map(|()| Array::new());
    };
    Ok([form.fields, form.files].into_iter().collect())
}

fn upload_named(vm: &mut Vm, path: &[u8]) -> Option<usize> {
    vm.local::<Uploads>().0.iter().position(|upload| bytes_of(upload) == path)
}

#[php("is_uploaded_file(string $filename): bool")]
fn is_uploaded_file(vm: &mut Vm, path: &[u8]) -> Res<bool> {
    hathi_files::report::check_path(vm, 1, path).map(|()| upload_named(vm, path).is_some())
}

/// The file is copied, so that it gets the permissions of a new file and may go to any stream wrapper.
#[php("move_uploaded_file(string $from, string $to): bool")]
fn move_uploaded_file(vm: &mut Vm, from: &Str, to: &Str) -> Res<bool> {
    hathi_files::report::check_path(vm, 2, to)?;
    let source = upload_named(vm, from).and_then(|_| std::fs::File::open(hathi_runtime::vm::path_of(from)).ok());
    let Some(source) = source else { return Ok(false) };
    if !hathi_files::functions::whole::copy_file_to(vm, source, to)? {
        return hathi_files::report::fail(vm, format_args!("Unable to move \"{from}\" to \"{to}\""));
    }
    drop(upload_named(vm, from).map(|index| Uploads(vec![vm.local::<Uploads>().0.swap_remove(index)])));
    Ok(true)
}
