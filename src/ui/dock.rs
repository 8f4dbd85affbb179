//! The panels, as tabs that can be dragged, split and closed.

use egui_tiles::{Tile, Tree};

use super::layout::Layout;
use super::panel::Panel;

pub struct Dock {
    pub(super) tree: Tree<Panel>,
    pub(super) entering: Option<Panel>,
    /// Its group of tabs fills the dock. This is not part of the layout, and is not saved.
    pub(super) enlarged: Option<Panel>,
}

impl Dock {
    pub fn new(layout: &Layout) -> Self {
        let tree = layout.to_tree();
        match tree.tiles.find_pane(&Panel::Source) {
            Some(_) => Self {
                tree,
                entering: None,
                enlarged: None,
            },
            None => Self::new(&Layout::default()),
        }
    }

    pub fn layout(&self) -> Layout {
        let root = self.tree.root();
        root.and_then(|root| Layout::of(&self.tree.tiles, root))
            .unwrap_or_default()
    }

    /// Brings a panel to the front, and opens it if it was closed.
    pub fn reveal(&mut self, panel: Panel) {
        self.enlarged.take_if(|it| *it != panel);
        let tiles = &mut self.tree.tiles;
        if tiles.find_pane(&panel).is_none() {
            let mut neighbours = panel.neighbours().iter().chain([&Panel::Source]);
            let group = neighbours.find_map(|it| tiles.parent_of(tiles.find_pane(it)?));
            let pane = tiles.insert_pane(panel);
            if let Some(Tile::Container(group)) = group.and_then(|group| tiles.get_mut(group)) {
                group.add_child(pane);
            }
        }
        self.tree.make_active(|_, tile| *tile == Tile::Pane(panel));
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

    pub(super) fn hide_all_but_the_enlarged(&mut self) {
        let tiles = &mut self.tree.tiles;
        let pane = self.enlarged.and_then(|it| tiles.find_pane(&it));
        self.enlarged.take_if(|_| pane.is_none());
        let path: Vec<_> = std::iter::successors(pane, |&it| tiles.parent_of(it)).collect();
        for tile in tiles.tile_ids().collect::<Vec<_>>() {
            let is_pane = tiles.get_pane(&tile).is_some();
            tiles.set_visible(tile, is_pane || path.is_empty() || path.contains(&tile));
        }
    }
}
