//! The manual page and shell completions, made from the command line's own definition.

use std::io::{self, Write};
use std::process::ExitCode;

use clap_complete::Shell;
use clap_mangen::Man;

use super::output::{fail, write};

#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

pub fn completions(args: Args, command: clap::Command) -> ExitCode {
    let mut script = Vec::new();
    clap_complete::generate(
        args.shell,
        &mut without_hidden(&command),
        "warpscope",
        &mut script,
    );
    write(&String::from_utf8_lossy(&script))
}

/// clap_complete would offer the hidden subcommands too.
fn without_hidden(command: &clap::Command) -> clap::Command {
    let shown = command.get_subcommands().filter(|it| !it.is_hide_set());
    let mut copy = clap::Command::new("warpscope").version(env!("CARGO_PKG_VERSION"));
    copy = copy.args(command.get_arguments());
    copy.subcommands(shown)
}

pub fn manual(command: clap::Command) -> ExitCode {
    let mut page = Vec::new();
    write_manual(command, &mut page).map_or_else(fail, |()| write(&String::from_utf8_lossy(&page)))
}

/// One page, with a section for each subcommand.
fn write_manual(command: clap::Command, out: &mut dyn Write) -> io::Result<()> {
    let page = Man::new(command.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_description_section(out)?;
    page.render_options_section(out)?;
    for subcommand in command.get_subcommands().filter(|it| !it.is_hide_set()) {
        let page = Man::new(subcommand.clone().disable_help_flag(true));
        let mut section = Vec::new();
        page.render_description_section(&mut section)?;
        page.render_options_section(&mut section)?;
        let heading = format!(".SH \"warpscope {}\"", subcommand.get_name());
        let section = String::from_utf8_lossy(&section).replace(".SH DESCRIPTION", &heading);
        out.write_all(section.replace(".SH OPTIONS", ".PP").as_bytes())?;
    }
    Ok(())
}
