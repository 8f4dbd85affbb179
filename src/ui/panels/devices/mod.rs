//! The device inspector: this machine's GPUs, saved reports, and the program's own structs.

mod kernel;
mod properties;

use std::collections::HashMap;

use egui::{Align, Layout, RichText, Ui};

use self::properties::{Filter, Subject};
use crate::engine::Fetched;
use crate::engine::machine::Inspector;
use crate::model::{Children, DeviceProps, DeviceReport, Variable};
use crate::ui::action::Action;
use crate::ui::command::Command;
use crate::ui::feature::{Cx, Feature, Slot};
use crate::ui::panel::Panel;
use crate::ui::theme::{GAP, GAP_SMALL, palette};
use crate::ui::widgets::table::Table;
use crate::ui::widgets::{self, Browse, Icon, IconButton, Severity};

#[derive(Default)]
pub struct DevicesPanel {
    inspector: Inspector,
    /// Expressions for `cudaDeviceProp`s of the active session.
    variables: Vec<String>,
    /// What the user has switched on or off, by title. Else each report's first device shows.
    switched: HashMap<String, bool>,
    filter: Filter,
    table: Table,
    is_kernel_folded: bool,
    /// The dialog that asks for a report's path.
    asking: Option<Browse>,
    path: String,
}

impl DevicesPanel {
    fn show(&mut self, ui: &mut Ui, cx: &Cx) {
        self.inspector.poll(cx.sessions);
        widgets::toolbar(ui, |ui| self.toolbar(ui, cx));
        self.ask_for_path(ui, cx);
        if let Some(focused) = cx.session().and_then(|session| session.focused_kernel()) {
            ui.scope(|ui| kernel::show(ui, &focused, &mut self.is_kernel_folded));
        }
        let read = |expression: &String| cx.session().map(|it| it.device_variable(expression));
        let variables = Vec::from_iter(
            self.variables
                .iter()
                .map(|it| (it.clone(), read(it).unwrap_or_default())),
        );
        self.notices(ui, &variables, cx);

        let mut subjects = subjects(&self.inspector, &variables);
        if subjects.is_empty() {
            let text = match self.inspector.own {
                None => "Asking the driver…",
                Some(_) => {
                    "Open a report from a machine with a GPU: \"warpscope devices --json\" prints one."
                }
            };
            return widgets::empty_state(ui, Icon::Gpu, text);
        }
        if subjects.len() > 1 {
            widgets::padded(ui, |ui| {
                switches(ui, &subjects, &mut self.switched, &mut self.filter)
            });
            subjects.retain(|(subject, by_default)| {
                *self.switched.get(&subject.title).unwrap_or(by_default)
            });
        }
        let subjects = Vec::from_iter(subjects.into_iter().map(|(subject, _)| subject));
        match subjects.as_slice() {
            [] => widgets::empty_state(
                ui,
                Icon::Gpu,
                "Switch on a device above to see its properties.",
            ),
            _ => properties::show(ui, cx, &mut self.table, &subjects, &self.filter),
        }
    }

    fn toolbar(&mut self, ui: &mut Ui, cx: &Cx) {
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            let has_own = (self.inspector.own.as_ref()).is_some_and(|own| !own.devices.is_empty());
            if ui
                .add(IconButton::new(Icon::Save, "Save report").enabled(has_own))
                .clicked()
            {
                self.asking = Some(Browse::Save);
            }
            if widgets::icon_button(ui, Icon::FolderOpen, "Open report").clicked() {
                self.asking = Some(Browse::File);
            }
            let again = IconButton::new(Icon::RefreshCw, "Read the devices again");
            if ui
                .add(again.enabled(!self.inspector.is_probing()))
                .clicked()
            {
                self.inspector.probe(cx.sessions);
            }
            let has_others = !self.inspector.saved.is_empty() || !self.variables.is_empty();
            if has_others
                && widgets::icon_button(ui, Icon::ListX, "Close reports and variables").clicked()
            {
                self.inspector.saved.clear();
                self.variables.clear();
            }
            if widgets::search_field(ui, "Search properties", &mut self.filter.query).changed() {
                self.table.start_over();
            }
        });
    }

    fn ask_for_path(&mut self, ui: &Ui, cx: &Cx) {
        let Some(browse) = self.asking else { return };
        let (title, verb) = match browse {
            Browse::Save => ("Save the device report", "Save"),
            _ => ("Open a device report", "Open"),
        };
        let (confirmed, dismissed) = widgets::dialog(ui, title, 480.0, |ui| {
            let field =
                widgets::path_field(ui, "Report file", &mut self.path, "devices.json", browse);
            let entered = widgets::submitted(&field);
            if !entered && ui.memory(|memory| memory.focused().is_none()) {
                field.request_focus();
            }
            let is_given = !self.path.trim().is_empty();
            let button = |ui: &mut Ui| widgets::primary_button(ui, verb);
            let clicked =
                widgets::dialog_buttons(ui, |ui| ui.add_enabled(is_given, button).clicked());
            is_given && (entered || clicked)
        });
        if confirmed {
            let path = crate::engine::expand_home(self.path.trim());
            match browse {
                Browse::Save => self.inspector.save(path, &cx.sessions.wake),
                _ => self.inspector.open(path, &cx.sessions.wake),
            }
        }
        if confirmed || dismissed {
            // Kept, the path of an opened report would be saved over at one press of Enter.
            (self.asking, self.path) = (None, String::new());
        }
    }

    fn notices(&mut self, ui: &mut Ui, variables: &[(String, Fetched<DeviceProps>)], cx: &Cx) {
        let banner = |ui: &mut Ui, severity, title: &str, detail: &str, button: &str| {
            let button = |ui: &mut Ui| ui.button(button).clicked();
            let margin = egui::Margin {
                bottom: 0,
                ..egui::Margin::from(GAP)
            };
            let frame = egui::Frame::new().inner_margin(margin);
            frame
                .show(ui, |ui| {
                    widgets::banner_with(ui, severity, title, detail, button)
                })
                .inner
        };
        let dismissed = match &self.inspector.notice {
            Some(Ok(text)) => banner(ui, Severity::Success, text, "", "Dismiss"),
            Some(Err(text)) => banner(ui, Severity::Error, text, "", "Dismiss"),
            None => false,
        };
        self.inspector.notice.take_if(|_| dismissed);
        for (expression, fetched) in variables {
            let title = format!("{expression} cannot be read here");
            if fetched
                .fresh_error()
                .is_some_and(|error| banner(ui, Severity::Warning, &title, error, "Remove"))
            {
                self.variables.retain(|other| other != expression);
            }
        }
        // Once there is something else to look at, the lack of a GPU is no news.
        let is_alone = self.inspector.saved.is_empty() && variables.is_empty();
        let problem = self
            .inspector
            .own
            .as_ref()
            .and_then(|own| own.problem.as_ref());
        let title = format!("No device on {}", self.inspector.machine.label());
        if problem.is_some_and(|problem| {
            is_alone && banner(ui, Severity::Info, &title, problem, "Run the doctor")
        }) {
            cx.push(Command::Doctor);
        }
    }
}

impl Feature for DevicesPanel {
    fn panel(&mut self, panel: Panel, ui: &mut Ui, cx: &Cx) {
        if panel == Panel::Devices {
            self.show(ui, cx);
        }
    }

    fn slot(&mut self, slot: &Slot, ui: &mut Ui, cx: &Cx) {
        if let Slot::VariableMenu(variable) = slot
            && let Some(expression) = variable.expression().filter(|_| is_device_prop(variable))
            && ui.button("Open in Devices").clicked()
        {
            self.variables.retain(|other| other != expression);
            self.variables.push(expression.to_owned());
            self.switched.remove(expression);
            cx.push(Action::Show(Panel::Devices));
        }
    }
}

/// The struct itself, a reference or a pointer to it, but not a container of them.
fn is_device_prop(variable: &Variable) -> bool {
    let name = variable.type_name();
    let name = name
        .trim_start_matches("const ")
        .trim_start_matches("struct ");
    let is_array = matches!(variable.children, Children::Elements(_));
    name.split([' ', '*', '&']).next() == Some("cudaDeviceProp")
        && !is_array
        && !name.contains("**")
}

/// Everything that could be a column, and whether it is one by default.
fn subjects<'a>(
    inspector: &'a Inspector,
    variables: &'a [(String, Fetched<DeviceProps>)],
) -> Vec<(Subject<'a>, bool)> {
    let mut subjects = Vec::new();
    let mut add = |report: &'a DeviceReport, prefix: &str| {
        subjects.extend(report.devices.iter().enumerate().map(|(index, values)| {
            let subject = Subject {
                title: format!("{prefix}{index}"),
                origin: report.versions(),
                values,
                is_variable: false,
            };
            (subject, index == 0)
        }));
    };
    inspector.own.iter().for_each(|own| add(own, "Device "));
    for saved in &inspector.saved {
        let name = saved.path.file_name().unwrap_or_default();
        let is_unique = inspector
            .saved
            .iter()
            .filter(|other| other.path.ends_with(name))
            .count()
            == 1;
        let name = if is_unique {
            name
        } else {
            saved.path.as_os_str()
        };
        add(&saved.report, &format!("{}, device ", name.display()));
    }
    subjects.extend(variables.iter().filter_map(|(expression, fetched)| {
        let origin = if fetched.is_stale {
            "A variable, as it was earlier"
        } else {
            "A variable of the program"
        };
        let subject = Subject {
            title: expression.clone(),
            origin: origin.to_owned(),
            values: fetched.value.as_deref()?,
            is_variable: true,
        };
        Some((subject, true))
    }));
    subjects
}

fn switches(
    ui: &mut Ui,
    subjects: &[(Subject, bool)],
    switched: &mut HashMap<String, bool>,
    filter: &mut Filter,
) {
    ui.horizontal_wrapped(|ui| {
        ui.spacing_mut().item_spacing.y = GAP_SMALL;
        for (Subject { title, .. }, by_default) in subjects {
            let mut is_on = *switched.get(title).unwrap_or(by_default);
            if ui
                .toggle_value(&mut is_on, title)
                .accessible_name(format!("Show {title}"))
                .changed()
            {
                switched.insert(title.clone(), is_on);
            }
        }
        ui.checkbox(
            &mut filter.differences_only,
            RichText::new("Differences only").color(palette(ui).dim),
        );
    });
}
