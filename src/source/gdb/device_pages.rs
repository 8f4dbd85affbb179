//! GPU memory as a host thread sees it.
//!
//! The driver reserves device memory's addresses in the process, as pages without rights. With a
//! host thread's focus cuda-gdb reads those pages, and `*device_pointer` is 0 in silence. So they
//! are barred while a host thread has the focus: such a read fails, and is tried again as `@global`.

use std::ops::Range;

use super::error::{Error, Result};
use super::focus::Gdb;
use super::frames::read_info_line;
use crate::model::{DEVICE_PAGE, Focus, Place, SourceLine};
use crate::source::gdb::mi;

/// Learns where device memory lies at this stop. The question goes out at once.
pub fn find(gdb: &Gdb, focus: Focus) -> impl Future<Output = ()> {
    let is_needed = gdb.sees_gpu && focus.gpu().is_none();
    let mappings = is_needed.then(|| gdb.send(mi::console("info proc mappings")));
    async move {
        if let Some(mappings) = mappings {
            let ranges = mappings.await.map(|it| read_ranges(&it.console));
            gdb.set_device_ranges(ranges.unwrap_or_default());
        }
    }
}

/// The ranges that can hold device memory. None, where CUDA has not been loaded.
fn read_ranges(mappings: &str) -> Vec<Range<u64>> {
    if !mappings.contains("libcuda.so") {
        return Vec::new();
    }
    let read = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [start, end, _, _, "---p"] => Some(mi::parse_address(start)?..mi::parse_address(end)?),
        _ => None,
    };
    let reserved = mappings.lines().filter_map(read);
    reserved
        .filter(|range| range.end.saturating_sub(range.start) >= DEVICE_PAGE)
        .collect()
}

/// The pointer, cast so that it is read from the GPU; `None` unless it points there.
pub async fn as_global(gdb: &Gdb, place: Place, pointer: &str) -> Option<String> {
    if !gdb.hides_device_memory(place) {
        return None;
    }
    let target = gdb.at(place, mi::console(&format!("whatis *({pointer})")));
    let address = gdb.evaluate(place, &format!("(void*)({pointer})"));
    let (target, address) = (
        target.await.ok()?.console,
        mi::parse_address(&address.await.ok()?)?,
    );
    let target = target.trim().strip_prefix("type = ")?;
    gdb.is_device_address(address)
        .then(|| format!("((@global {target} *)({pointer}))"))
}

/// `expression` with each device pointer in it cast, if it has any.
pub async fn with_global_pointers(gdb: &Gdb, place: Place, expression: &str) -> Option<String> {
    let (mut rewritten, mut copied) = (String::new(), 0);
    for name in names(expression) {
        if let Some(cast) = as_global(gdb, place, &expression[name.clone()]).await {
            rewritten = rewritten + &expression[copied..name.start] + &cast;
            copied = name.end;
        }
    }
    (copied > 0).then(|| rewritten + &expression[copied..])
}

/// nvcc gives each `__device__` and `__constant__` variable an empty twin on the host, and that
/// is what its name means there. Only its declaration tells it from another static variable.
pub async fn refuse_host_twins(gdb: &Gdb, place: Place, expression: &str) -> Result<()> {
    if !gdb.hides_device_memory(place) {
        return Ok(());
    }
    for name in names(expression) {
        let name = expression[name]
            .split(['.', '-'])
            .next()
            .unwrap_or_default();
        if is_declared_on_device(gdb, place, name).await {
            return Err(Error::Refused(format!(
                "{name} lives on the GPU. Move the focus to a GPU thread to read it."
            )));
        }
    }
    Ok(())
}

async fn is_declared_on_device(gdb: &Gdb, place: Place, name: &str) -> bool {
    let ask = async |line: String| {
        let reply = gdb.at(place, mi::console(&line)).await;
        reply.map(|it| it.console).unwrap_or_default()
    };
    let storage = ask(format!("info address {name}")).await;
    let is_local = storage.contains("a variable") || storage.contains("multi-location");
    if storage.is_empty() || is_local {
        return false;
    }
    // Once the module has loaded, the name has a line for the host and one for the device.
    let found = ask(format!("info line {name}")).await;
    let found: Vec<_> = found
        .lines()
        .filter_map(|it| read_info_line(it, &[]))
        .collect();
    let Some(SourceLine { file, line }) = found.first() else {
        return false;
    };
    let listed = ask(format!("list '{}':{line}", file.display())).await;
    let number = format!("{line}\t");
    let declaration = listed.lines().find(|it| it.starts_with(&number));
    let says = |word| declaration.is_some_and(|it| it.contains(word));
    let is_doubled = matches!(&found[..], [host, device] if host.line == device.line);
    (says("__device__") || says("__constant__") || is_doubled) && !says("__managed__")
}

/// Where an expression has a name, with its members: `a`, `model.weights`, `p->next`.
fn names(expression: &str) -> Vec<Range<usize>> {
    static NAME: std::sync::LazyLock<Option<regex::Regex>> = std::sync::LazyLock::new(|| {
        regex::Regex::new(r"(?:^|[^\w.$@>]|[^-]>)([A-Za-z_]\w*(?:(?:\.|->)\w+)*)").ok()
    });
    let found = NAME
        .iter()
        .flat_map(|pattern| pattern.captures_iter(expression));
    found.filter_map(|it| Some(it.get(1)?.range())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_large_reservations_of_a_cuda_process_are_barred() {
        let pages = "0x7f0000000000 0x7f0004000000 0x4000000 0x0 ---p\n\
                     0x7f0004000000 0x7f0004001000 0x1000 0x0 ---p\n\
                     0x7f0005000000 0x7f0006000000 0x1000000 0x0 rw-p\n";
        assert_eq!(read_ranges(pages), []);
        let with_cuda = format!("{pages}0x8000 0x900000 0x8f8000 0x0 ---p /lib/libcuda.so.1\n");
        let expected = 0x7f00_0000_0000..0x7f00_0400_0000;
        assert_eq!(read_ranges(&with_cuda), [expected]);
    }

    #[test]
    fn names_keep_their_members() {
        let expression = "m.w[i]->x + *p->q > $pc+1e3";
        let found: Vec<_> = names(expression)
            .into_iter()
            .map(|it| &expression[it])
            .collect();
        assert_eq!(found, ["m.w", "i", "p->q"]);
    }
}
