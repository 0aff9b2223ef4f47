mod code_memory;
mod events;
mod knobs;
mod modes;
mod races;
mod threads;
mod traces;
