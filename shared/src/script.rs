//! A compiled source file.

use crate::{ClassDecl, OpArray};

#[derive(Debug)]
pub struct Script {
    pub main: &'static OpArray,
    /// The unconditional functions, which are declared when the script is loaded.
    pub functions: Vec<&'static OpArray>,
    /// The unconditional classes. Each also has a `DeclareClass` op, in case it cannot be declared on loading.
    pub classes: Vec<&'static ClassDecl>,
    /// Warnings and deprecations from compiling, raised again each time the script is loaded.
    pub diagnostics: Vec<Diagnostic>,
    /// The value of `__COMPILER_HALT_OFFSET__`.
    pub halt_offset: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub level: Level,
    pub message: String,
    pub line: u32,
}

/// PHP's `E_*` error levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u16)]
pub enum Level {
    Error = 1,
    Warning = 2,
    Parse = 4,
    Notice = 8,
    CoreError = 16,
    CoreWarning = 32,
    CompileError = 64,
    CompileWarning = 128,
    UserError = 256,
    UserWarning = 512,
    UserNotice = 1024,
    RecoverableError = 4096,
    Deprecated = 8192,
    UserDeprecated = 16384,
}

impl Level {
    pub fn label(self) -> &'static str {
        match self {
            Self::Error | Self::CoreError | Self::CompileError | Self::UserError => "Fatal error",
            Self::RecoverableError => "Recoverable fatal error",
            Self::Warning | Self::CoreWarning | Self::CompileWarning | Self::UserWarning => "Warning",
            Self::Parse => "Parse error",
            Self::Notice | Self::UserNotice => "Notice",
            Self::Deprecated | Self::UserDeprecated => "Deprecated",
        }
    }
}
