//! The `#[php]` attribute, which declares a built-in. `hathi_runtime::builtin` explains how to use it.

use proc_macro::TokenStream;
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{FnArg, Ident, ItemFn, LitStr, Pat, Token, parse_macro_input};

struct Declaration {
    signature: LitStr,
    flags: Vec<Ident>,
}

impl Parse for Declaration {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let signature = input.parse()?;
        let mut flags = Vec::new();
        while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
            let flag: Ident = input.parse()?;
            flags.push(Ident::new(&flag.to_string().to_uppercase(), flag.span()));
        }
        Ok(Self { signature, flags })
    }
}

/// The class (empty for a function), the name, and the signature without the class.
fn split(signature: &str) -> Option<(&str, &str, String)> {
    let attributes_end = if signature.starts_with("#[") { signature.find("] ")? + 2 } else { 0 };
    let name_end = attributes_end + signature[attributes_end..].find('(')?;
    let path_start = signature[..name_end].rfind([' ', '&']).map_or(0, |before| before + 1);
    let Some((class, name)) = signature[path_start..name_end].split_once("::") else {
        return Some(("", &signature[path_start..name_end], signature.into()));
    };
    let (head, by_ref) =
        signature[..path_start].strip_suffix('&').map_or((&signature[..path_start], ""), |head| (head, "&"));
    Some((class, name, format!("{head}function {by_ref}{name}{}", &signature[name_end..])))
}

#[proc_macro_attribute]
pub fn php(declaration: TokenStream, item: TokenStream) -> TokenStream {
    let Declaration { signature, flags } = parse_macro_input!(declaration);
    let function = parse_macro_input!(item as ItemFn);
    let text = signature.value();
    let Some((class, name, source)) = split(&text) else {
        return syn::Error::new(signature.span(), "expected a PHP signature").into_compile_error().into();
    };
    let (class, name) = (class.to_lowercase(), name.to_lowercase());

    let mut accepts = Vec::new();
    let mut arguments = Vec::new();
    for input in &function.sig.inputs {
        let FnArg::Typed(input) = input else { continue };
        let (ty, index) = (&input.ty, accepts.len());
        arguments.push(match &*input.pat {
            Pat::Ident(pattern) if pattern.ident == "vm" => quote!(vm),
            Pat::Ident(pattern) if pattern.ident == "call" => quote!(call),
            Pat::Ident(pattern) if pattern.ident == "this" => quote!(call.this_object()),
            _ => {
                accepts.push(quote!(<#ty as FromArgument>::ACCEPTS));
                quote!(FromArgument::from_argument(call, #index))
            }
        });
    }
    let rust_name = &function.sig.ident;
    quote! {
        #function

        const _: () = {
            use ::hathi_runtime::builtin::registry::{BUILTINS, Builtin, BuiltinFlags, FromArgument, IntoResult, linkme};
            #[allow(unsafe_code)]
            #[linkme::distributed_slice(BUILTINS)]
            #[linkme(crate = linkme)]
            static BUILTIN: Builtin = Builtin {
                class: #class,
                name: #name,
                signature: #source,
                flags: BuiltinFlags::empty()#(.union(BuiltinFlags::#flags))*,
                accepts: &[#(#accepts),*],
                origin: (module_path!(), line!()),
                run: |vm, call| IntoResult::into_result(#rust_name(#(#arguments),*)),
            };
        };
    }
    .into()
}
