//! How libstdc++ and Thrust lay their containers out.
//!
//! A container is known by how its printed value begins, which no typedef hides. A class that
//! derives from one has more to show, and its text begins otherwise.

pub struct Container {
    /// Such as `std::map`.
    pub name: &'static str,
    /// An expression for the number of its elements.
    pub length: String,
    pub layout: Layout,
}

pub enum Layout {
    /// With a pointer to the first element.
    Row(String),
    /// The same in the GPU's memory.
    DeviceRow(String),
    Text(String),
    /// With a pointer to the first word.
    Bits(String),
    /// With the iterator at its start.
    Deque(String),
    Nodes(Nodes),
}

pub struct Nodes {
    /// A pointer to the first.
    pub first: String,
    pub links: Links,
    /// The type that each holds after its links.
    pub element: String,
    pub is_map: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Links {
    /// A colour, the parent, the left and the right child.
    Tree,
    /// The next and the previous one.
    List,
    Next,
}

/// `own` is an expression for the value that printed as `text`.
pub fn recognize(own: &str, text: &str) -> Option<Container> {
    let text = match text.strip_prefix('@') {
        Some(reference) => reference.split_once(": ")?.1,
        None => text,
    };
    let member = |name: &str| format!("({own}).{name}");
    let (start, finish) = (member("_M_impl._M_start"), member("_M_impl._M_finish"));
    let nodes = |first, links, element: &str, is_map| {
        Layout::Nodes(Nodes {
            first: member(first),
            links,
            element: element.to_owned(),
            is_map,
        })
    };
    let begins = |start| text.starts_with(start);
    let (name, length, layout) = if begins("{<std::_Vector_base<") {
        let length = format!("{finish} - {start}");
        ("std::vector", length, Layout::Row(start))
    } else if begins("{_M_dataplus = ") {
        let layout = Layout::Text(member("_M_dataplus._M_p"));
        ("std::string", member("_M_string_length"), layout)
    } else if begins("{<std::_Bvector_base<") {
        let length = format!("({finish}._M_p - {start}._M_p) * 64 + {finish}._M_offset");
        let layout = Layout::Bits(format!("{start}._M_p"));
        ("std::vector<bool>", length, layout)
    } else if begins("{<std::_Deque_base<") {
        let length = format!(
            "({finish}._M_node - {start}._M_node) * ({start}._M_last - {start}._M_first) \
             + ({finish}._M_cur - {finish}._M_first) - ({start}._M_cur - {start}._M_first)"
        );
        ("std::deque", length, Layout::Deque(start))
    } else if begins("{<std::__cxx11::_List_base<") {
        let element = argument(text, "_List_base<", 0)?;
        let layout = nodes("_M_impl._M_node._M_next", Links::List, element, false);
        ("std::list", member("_M_impl._M_node._M_size"), layout)
    } else if begins("{_M_t = {_M_impl = {<") {
        let element = argument(text, "std::_Rb_tree_node<", 0)?;
        let key = element
            .strip_prefix("std::pair<")
            .and(argument(element, "<", 0));
        let is_map = key.is_some_and(|it| it.ends_with("const") || it.starts_with("const "));
        let layout = nodes(
            "_M_t._M_impl._M_header._M_left",
            Links::Tree,
            element,
            is_map,
        );
        let name = if is_map { "std::map" } else { "std::set" };
        (name, member("_M_t._M_impl._M_node_count"), layout)
    } else if begins("{_M_h = {<std::__detail::_Hashtable_base<") {
        let element = argument(text, "_Hashtable_base<", 1)?;
        let is_map = argument(text, "_Hashtable_base<", 0)? != element;
        let layout = nodes("_M_h._M_before_begin._M_nxt", Links::Next, element, is_map);
        let name = match is_map {
            true => "std::unordered_map",
            false => "std::unordered_set",
        };
        (name, member("_M_h._M_element_count"), layout)
    } else if is_thrust_vector(text) {
        let (name, layout) = thrust_vector(member("m_storage.m_begin"), text);
        (name, member("m_size"), layout)
    } else {
        return None;
    };
    Some(Container {
        name,
        length,
        layout,
    })
}

/// Whether a printed value has one of these anywhere inside.
pub fn holds_container(text: &str) -> bool {
    [
        "{_M_dataplus = ",
        "{_M_impl = {<",
        "{_M_h = {<",
        "{m_storage = {m_allocator = ",
    ]
    .iter()
    .any(|start| text.contains(start))
}

/// A `universal_vector` is the base class itself.
fn is_thrust_vector(text: &str) -> bool {
    let base = (text.strip_prefix("{<thrust::")).and_then(|it| it.split('<').next());
    base.is_some_and(|it| it.ends_with("detail::vector_base"))
        || text.starts_with("{m_storage = {m_allocator = {<thrust::")
}

/// The iterator holds a plain pointer, or a `device_ptr` or the like that holds one.
fn thrust_vector(begin: String, text: &str) -> (&'static str, Layout) {
    // In an array of vectors, the next one follows.
    let text = text.split("m_size = ").next().unwrap_or(text);
    let depth = text.matches("m_iterator = ").count();
    let first = begin + &".m_iterator".repeat(depth);
    let is_managed = text.contains("cudaMallocManaged");
    let name = match depth {
        _ if is_managed => "thrust::universal_vector",
        2.. if text.contains("device_") => "thrust::device_vector",
        _ => "thrust::host_vector",
    };
    // Thrust's device can be the host's own cores.
    match name == "thrust::device_vector" && text.contains("cuda") {
        true => (name, Layout::DeviceRow(first)),
        false => (name, Layout::Row(first)),
    }
}

/// An argument of the first template in `text` that ends with `opening`.
fn argument<'a>(text: &'a str, opening: &str, index: usize) -> Option<&'a str> {
    let mut depth = 0;
    let mut arguments = text.split_once(opening)?.1.split(|c| {
        depth += i32::from("<([".contains(c)) - i32::from(">)]".contains(c));
        depth < 0 || depth == 0 && c == ','
    });
    arguments.nth(index).map(str::trim)
}
