//! The native window around the app.

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::{App, theme};
use crate::engine::Options;

#[derive(Debug, thiserror::Error)]
#[error(
    "cannot open a window: {0}\nThe subcommands need no display: see `warpscope --help`. \
     To debug on this machine from another, run `warpscope --ssh HOST` there."
)]
pub struct NoWindow(String);

pub fn run(options: Options) -> Result<(), NoWindow> {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    if !is_set("DISPLAY") && !is_set("WAYLAND_DISPLAY") {
        return Err(NoWindow(
            "neither DISPLAY nor WAYLAND_DISPLAY is set.".into(),
        ));
    }
    let icon = eframe::icon_data::from_png_bytes(include_bytes!("../../resources/icon.png"));
    let native = eframe::NativeOptions {
        viewport: egui::ViewportBuilder::default()
            .with_icon(icon.unwrap_or_default())
            .with_app_id("warpscope")
            .with_inner_size([1440.0, 900.0])
            .with_min_inner_size([800.0, 500.0]),
        // The theme has its own, which reads no font at the start.
        system_font_fallback: false,
        ..eframe::NativeOptions::default()
    };
    let create = Box::new(|creation: &eframe::CreationContext| {
        theme::install(&creation.egui_ctx);
        close_on_signals(creation.egui_ctx.clone());
        Ok(Box::new(App::new(&creation.egui_ctx, options)) as Box<dyn eframe::App>)
    });
    eframe::run_native("Warpscope", native, create).map_err(|error| NoWindow(error.to_string()))
}

/// So that an attached process is detached from, and state is saved. A second signal does not wait.
fn close_on_signals(ctx: egui::Context) {
    let mut signals = match Signals::new([SIGTERM, SIGINT, SIGHUP]) {
        Ok(signals) => signals,
        Err(error) => return tracing::warn!("cannot handle signals: {error}"),
    };
    std::thread::spawn(move || {
        let mut signals = signals.forever();
        signals.next();
        ctx.send_viewport_cmd(egui::ViewportCommand::Close);
        if let Some(signal) = signals.next() {
            std::process::exit(128 + signal);
        }
    });
}

impl eframe::App for App {
    fn logic(&mut self, _: &egui::Context, _: &mut eframe::Frame) {
        self.update();
    }

    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        self.show(ui);
    }
}
