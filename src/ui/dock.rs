//! The panels, as tabs that can be dragged, split and closed.

use egui::Vec2;
use egui_tiles::{Container, Tabs, Tile, TileId, Tree};

use super::layout::Layout;
use super::panel::Panel;

/// In points. A window that is narrower or lower has a layout of its own.
const ROOMY: Vec2 = Vec2::new(1024.0, 620.0);

pub struct Dock {
    pub(super) tree: Tree<Panel>,
    /// For the size that the window does not have.
    other: Layout,
    pub(super) is_small: bool,
    pub(super) entering: Option<Panel>,
    /// Its group of tabs fills the dock. This is not part of the layout, and is not saved.
    pub(super) enlarged: Option<Panel>,
    /// Those that the user or an event has brought to the front, the latest last.
    revealed: Vec<Panel>,
    /// While the terminal's tab is hidden: whether it was in front.
    hidden_terminal: Option<bool>,
}

fn tree_of(layout: &Layout, is_small: bool) -> Tree<Panel> {
    let tree = layout.to_tree();
    match tree.tiles.find_pane(&Panel::Source) {
        Some(_) => tree,
        None if is_small => Layout::small().to_tree(),
        None => Layout::default().to_tree(),
    }
}

impl Default for Dock {
    fn default() -> Self {
        Self {
            tree: Layout::default().to_tree(),
            other: Layout::small(),
            is_small: false,
            entering: None,
            enlarged: None,
            revealed: Vec::new(),
            hidden_terminal: None,
        }
    }
}

impl Dock {
    /// Takes those of [`Self::layouts`] that were saved. Call it before the first [`Self::fit`].
    pub fn restore(&mut self, [large, small]: [Option<Layout>; 2]) {
        if let Some(large) = large {
            self.tree = tree_of(&large, false);
        }
        self.other = small.unwrap_or_else(Layout::small);
    }

    /// For a large window, and for a small one.
    pub fn layouts(&self) -> [Layout; 2] {
        match self.is_small {
            true => [self.other.clone(), self.layout()],
            false => [self.layout(), self.other.clone()],
        }
    }

    fn layout(&self) -> Layout {
        let root = self.tree.root();
        let layout = root.and_then(|root| Layout::of(&self.tree.tiles, root));
        let mut layout = layout.unwrap_or_default();
        if self.hidden_terminal == Some(true) {
            layout.activate(Panel::Terminal);
        }
        layout
    }

    pub fn reset(&mut self) {
        let (is_small, hides_terminal) = (self.is_small, self.hidden_terminal.is_some());
        *self = Self::default();
        if is_small {
            self.swap_layouts();
        }
        self.hide_terminal(hides_terminal);
    }

    /// Takes the layout for a window of this size. What was brought to the front stays there.
    pub fn fit(&mut self, window: Vec2) {
        if (window.x < ROOMY.x || window.y < ROOMY.y) == self.is_small {
            return;
        }
        let (enlarged, hides_terminal) = (self.enlarged, self.hidden_terminal.is_some());
        let mut fronts = std::mem::take(&mut self.revealed);
        fronts.retain(|&it| self.in_front_of(it) == Some(it));
        fronts.extend(self.in_front_of(Panel::Source).into_iter().chain(enlarged));
        self.swap_layouts();
        self.hide_terminal(hides_terminal);
        fronts.into_iter().for_each(|it| self.reveal(it));
        self.enlarged = enlarged;
    }

    fn swap_layouts(&mut self) {
        self.is_small ^= true;
        let tree = tree_of(&self.other, self.is_small);
        self.other = self.layout();
        (self.tree, self.hidden_terminal) = (tree, None);
    }

    fn group_of(&self, panel: Panel) -> Option<&Tabs> {
        let tiles = &self.tree.tiles;
        match tiles.get_container(tiles.parent_of(tiles.find_pane(&panel)?)?)? {
            Container::Tabs(tabs) => Some(tabs),
            _ => None,
        }
    }

    /// The one that shows in a panel's group, which can be that panel.
    pub fn in_front_of(&self, panel: Panel) -> Option<Panel> {
        let active = self.group_of(panel)?.active?;
        self.tree.tiles.get_pane(&active).copied()
    }

    /// For a dump, which has no terminal. History takes its place, if that is in its group.
    pub fn hide_terminal(&mut self, hides: bool) {
        if hides == self.hidden_terminal.is_some() {
            return;
        }
        let is_in_front = self.in_front_of(Panel::Terminal) == Some(Panel::Terminal);
        let was_in_front =
            std::mem::replace(&mut self.hidden_terminal, hides.then_some(is_in_front));
        if was_in_front == Some(true) {
            self.activate(Panel::Terminal);
        } else if hides && self.in_front_of(Panel::History) == Some(Panel::Terminal) {
            self.activate(Panel::History);
        }
    }

    fn activate(&mut self, panel: Panel) {
        self.tree.make_active(|_, tile| *tile == Tile::Pane(panel));
    }

    /// Brings a panel to the front, and opens it if it was closed.
    pub fn reveal(&mut self, panel: Panel) {
        self.enlarged.take_if(|it| *it != panel);
        self.revealed.retain(|&it| it != panel);
        self.revealed.push(panel);
        self.hidden_terminal.take_if(|_| panel == Panel::Terminal);
        let tiles = &mut self.tree.tiles;
        if tiles.find_pane(&panel).is_none() {
            let mut neighbours = panel.neighbours().iter().chain([&Panel::Source]);
            let group = neighbours.find_map(|it| tiles.parent_of(tiles.find_pane(it)?));
            let pane = tiles.insert_pane(panel);
            if let Some(Tile::Container(group)) = group.and_then(|group| tiles.get_mut(group)) {
                group.add_child(pane);
            }
        }
        self.activate(panel);
    }

    /// The panel gets the keyboard when it is next drawn.
    pub fn enter(&mut self, panel: Panel) {
        self.entering = Some(panel);
    }

    pub fn close(&mut self, panel: Panel) {
        if let Some(id) = self.tree.tiles.find_pane(&panel) {
            self.tree.remove_recursively(id);
        }
    }

    pub fn is_enlarged(&self) -> bool {
        self.enlarged.is_some()
    }

    /// Hides the terminal where it should be, and all groups but an enlarged one.
    pub(super) fn set_visibility(&mut self) {
        let tiles = &mut self.tree.tiles;
        let pane = self.enlarged.and_then(|it| tiles.find_pane(&it));
        self.enlarged.take_if(|_| pane.is_none());
        let path: Vec<_> = std::iter::successors(pane, |&it| tiles.parent_of(it)).collect();
        let terminal = self.hidden_terminal.and(tiles.find_pane(&Panel::Terminal));
        for tile in tiles.tile_ids().collect::<Vec<TileId>>() {
            let is_shown = match tiles.get_container(tile) {
                None => Some(tile) != terminal,
                Some(group) if group.only_child().is_some_and(|it| Some(it) == terminal) => false,
                Some(_) => path.is_empty() || path.contains(&tile),
            };
            tiles.set_visible(tile, is_shown);
        }
    }
}
