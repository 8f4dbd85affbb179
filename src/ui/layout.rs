//! An arrangement of panels, in a form of our own: it is saved, and must outlive egui_tiles' form.

use egui_tiles::{Container, Linear, LinearDir, Tabs, Tile, TileId, Tiles, Tree};
use serde::{Deserialize, Serialize};

use super::panel::Panel;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    Tabs {
        panels: Vec<Panel>,
        active: usize,
    },
    /// Each part with its share of the room.
    Row(Vec<(f32, Layout)>),
    Column(Vec<(f32, Layout)>),
}

fn tabs(panels: &[Panel]) -> Layout {
    Layout::Tabs {
        panels: panels.to_vec(),
        active: 0,
    }
}

impl Default for Layout {
    fn default() -> Self {
        use Layout::{Column, Row};
        use Panel::*;
        let left = Column(vec![
            (0.6, tabs(&[Stack, Files])),
            (0.4, tabs(&[Breakpoints])),
        ]);
        let top = Row(vec![(0.25, left), (0.75, tabs(&[Source]))]);
        let bottom = Row(vec![
            (0.4, tabs(&[Terminal, Console, Problems, History])),
            (0.6, tabs(&[Disassembly, Lanes, Memory, MemoryMap])),
        ]);
        let right = Column(vec![
            (0.42, tabs(&[Variables, Watch, Registers])),
            (0.58, tabs(&[Grid, Everyone])),
        ]);
        Row(vec![
            (0.71, Column(vec![(0.64, top), (0.36, bottom)])),
            (0.29, right),
        ])
    }
}

impl Layout {
    /// For a small window: fewer groups, so that each keeps a size that can be read.
    pub fn small() -> Self {
        use Layout::{Column, Row};
        use Panel::*;
        let below = tabs(&[
            Terminal,
            Console,
            Disassembly,
            Lanes,
            Memory,
            History,
            Problems,
        ]);
        let left = Column(vec![(0.6, tabs(&[Source])), (0.4, below)]);
        let right = Column(vec![
            (0.5, tabs(&[Variables, Watch, Registers])),
            (0.5, tabs(&[Stack, Grid, Breakpoints, Files])),
        ]);
        Row(vec![(0.64, left), (0.36, right)])
    }

    /// Brings a panel to the front of its group.
    pub fn activate(&mut self, panel: Panel) {
        match self {
            Self::Tabs { panels, active } => {
                *active = panels.iter().position(|it| *it == panel).unwrap_or(*active)
            }
            Self::Row(parts) | Self::Column(parts) => {
                parts.iter_mut().for_each(|(_, part)| part.activate(panel))
            }
        }
    }

    pub fn to_tree(&self) -> Tree<Panel> {
        let mut tiles = Tiles::default();
        let root = self.insert(&mut tiles);
        Tree::new(egui::Id::unique("dock"), root, tiles)
    }

    fn insert(&self, tiles: &mut Tiles<Panel>) -> TileId {
        let (direction, parts) = match self {
            Self::Row(parts) => (LinearDir::Horizontal, parts),
            Self::Column(parts) => (LinearDir::Vertical, parts),
            Self::Tabs { panels, active } => {
                let mut tabs = Tabs::new(panels.iter().map(|&it| tiles.insert_pane(it)).collect());
                tabs.active = tabs.children.get(*active).copied().or(tabs.active);
                return tiles.insert_container(tabs);
            }
        };
        let mut linear = Linear::new(direction, Vec::new());
        for (share, part) in parts {
            let child = part.insert(tiles);
            linear.add_child(child);
            linear.shares.set_share(child, share.clamp(0.01, 100.0));
        }
        tiles.insert_container(linear)
    }

    pub fn of(tiles: &Tiles<Panel>, id: TileId) -> Option<Self> {
        let part = |&child: &TileId| Self::of(tiles, child);
        Some(match tiles.get(id)? {
            Tile::Pane(panel) => Self::Tabs {
                panels: vec![*panel],
                active: 0,
            },
            Tile::Container(Container::Linear(linear)) => {
                let children = linear.children.iter();
                let parts = children.filter_map(|it| Some((linear.shares[*it], part(it)?)));
                match linear.dir {
                    LinearDir::Horizontal => Self::Row(parts.collect()),
                    LinearDir::Vertical => Self::Column(parts.collect()),
                }
            }
            Tile::Container(container) => {
                let children = container.children().filter_map(part);
                let active = match container {
                    Container::Tabs(tabs) => {
                        tabs.children.iter().position(|&it| tabs.is_active(it))
                    }
                    _ => None,
                };
                Self::Tabs {
                    panels: children.flat_map(Self::into_panels).collect(),
                    active: active.unwrap_or(0),
                }
            }
        })
    }

    fn into_panels(self) -> Vec<Panel> {
        match self {
            Self::Tabs { panels, .. } => panels,
            Self::Row(parts) | Self::Column(parts) => parts
                .into_iter()
                .flat_map(|(_, part)| part.into_panels())
                .collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_layout_survives_the_dock() {
        let tree = Layout::default().to_tree();
        let read = Layout::of(&tree.tiles, tree.root().unwrap());
        assert_eq!(read, Some(Layout::default()));
    }

    #[test]
    fn the_saved_form_stays_readable() {
        let saved = r#"{"row":[[0.5,{"tabs":{"panels":["source","disassembly"],"active":1}}]]}"#;
        let layout: Layout = serde_json::from_str(saved).unwrap();
        assert_eq!(layout.into_panels(), [Panel::Source, Panel::Disassembly]);
    }
}
