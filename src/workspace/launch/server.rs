//! The keys of the `cuda-gdbserver` and `cuda-qnx-gdbserver` kinds.

use std::time::Duration;

use crate::model::{Autostart, AutostartMode, ImageAndSymbols, Server, SshLogin};
use crate::workspace::fields::Fields;
use crate::workspace::jsonc::FileResult;
use crate::workspace::layers::whole_number;

const PORT: &str = "a port, from 0 to 65535";

pub(super) fn read(fields: &Fields, qnx: bool) -> FileResult<Server> {
    let address = fields.parsed("miDebuggerServerAddress", "HOST:PORT", |text| {
        let (host, port) = text.rsplit_once(':')?;
        Some((host.to_owned(), whole_number::<u16>(port)?))
    })?;
    let (host, port) = address.unzip();
    let host = fields
        .text("target.host")?
        .or(host)
        .filter(|host| !host.is_empty());
    let host = host.unwrap_or_else(|| "localhost".to_owned());
    let port = fields.number("target.port", PORT)?.or(port);
    let limit = fields.number("target.serverStartupDelay", "a number of milliseconds")?;
    Ok(Server {
        qnx,
        autostart: autostart(fields, &host, qnx)?,
        host,
        port: port.unwrap_or(if qnx { 2346 } else { 2345 }),
        path: (fields.text("target.server|server")?).unwrap_or_else(|| "cuda-gdbserver".to_owned()),
        connect_commands: fields.lines("target.connectCommands")?,
        target_type: fields.text("target.type")?,
        target_parameters: fields.lines("target.parameters")?,
        ready_pattern: fields.text("target.serverPortRegExp")?,
        startup_limit: Duration::from_millis(limit.unwrap_or(15_000_u32).into()),
        pre_run_commands: [after_connecting(fields)?, fields.lines("preRunCommands")?].concat(),
        image_and_symbols: ImageAndSymbols {
            symbol_file: fields.path("imageAndSymbols.symbolFileName")?,
            symbol_offset: fields.text("imageAndSymbols.symbolOffset")?,
            image_file: fields.path("imageAndSymbols.imageFileName")?,
            image_offset: fields.text("imageAndSymbols.imageOffset")?,
        },
        executable_upload_path: fields.text("executableUploadPath")?,
    })
}

fn after_connecting(fields: &Fields) -> FileResult<Vec<String>> {
    let items = fields.layers.items("postRemoteConnectCommands").iter();
    (items.map(|item| fields.resolver.text(item.get("text").unwrap_or(item)))).collect()
}

fn autostart(fields: &Fields, host: &str, qnx: bool) -> FileResult<Option<Autostart>> {
    use AutostartMode::*;
    let mut modes = Vec::from(AutostartMode::ALL.map(|mode| (mode.name(), mode)));
    modes.retain(|(name, _)| name.starts_with("qnx") == qnx);
    let Some(mode) = fields.choice("autostart.mode", &modes)? else {
        return Ok(None);
    };
    let needed = match mode {
        LinuxRemote => Some("autostart.remoteExecutable"),
        QnxRemoteUpload => Some("autostart.localCudaGdbServerPath"),
        _ => None,
    };
    if let Some(key) = needed.filter(|key| fields.layers.node(key).is_none()) {
        fields
            .resolver
            .warn(format!("this autostart mode needs \"{key}\""));
    }
    Ok(Some(Autostart {
        mode,
        login: SshLogin {
            host: host.to_owned(),
            user: fields.text("autostart.sshUsername")?,
            port: fields.number("autostart.sshPort", PORT)?,
            key: fields.path("autostart.sshKeyPath")?,
            config_file: fields.path("autostart.sshConfigFile")?,
        },
        remote_executable: fields.text("autostart.remoteExecutable")?,
        remote_upload_path: fields.text("autostart.remoteUploadPath")?,
        local_server_path: fields.path("autostart.localCudaGdbServerPath")?,
        server_environment: fields.environment("autostart.serverEnvironment")?,
    }))
}
