mod events;
mod modes;
mod threads;
