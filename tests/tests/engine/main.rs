mod code_memory;
mod events;
mod modes;
mod races;
mod threads;
