//! Naming a crate of built-ins links it in, which registers them.

use hathi_files as _;
use hathi_spl as _;
