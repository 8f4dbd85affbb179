//! The system's fonts, for scripts that the bundled ones lack. None is read until such text is met.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use egui::{FallbackRequest, FontData, FontInsert, FontProvider};
use fontdb::{Database, FaceInfo, Source, Style};
use skrifa::{FontRef, MetadataProvider};

#[derive(Default)]
pub struct SystemFonts(Mutex<Option<Installed>>);

struct Installed {
    database: Database,
    /// The most fitting first.
    faces: Vec<FaceInfo>,
    /// One file can hold many faces.
    files: HashMap<PathBuf, Arc<Vec<u8>>>,
    /// Runs of 128 characters with a letter that no font has. A search opens every font.
    lacking: HashSet<u32>,
}

impl FontProvider for SystemFonts {
    fn font_for(&self, request: &FallbackRequest<'_>) -> Option<FontInsert> {
        let character = request.cluster.chars().next()?;
        let is_punctuation = matches!(character, '\u{3000}'..='\u{303f}' | '・' | '！'..='･');
        if !character.is_alphabetic() && !is_punctuation {
            return None;
        }
        let mut installed = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        installed
            .get_or_insert_with(Installed::list)
            .find(character)
    }
}

impl Installed {
    fn list() -> Self {
        let mut database = Database::new();
        database.load_system_fonts();
        let mut faces = Vec::from_iter(database.faces().cloned());
        let region = han_region();
        faces.sort_by_cached_key(|face| {
            let name = face.families.first().map_or("", |it| &it.0);
            let lacks = |word| !name.split(' ').any(|it| it == word);
            let oddness = (face.style != Style::Normal, face.weight.0.abs_diff(400));
            (oddness, lacks("Sans"), lacks(region), name.to_owned())
        });
        Self {
            database,
            faces,
            files: HashMap::new(),
            lacking: HashSet::new(),
        }
    }

    fn find(&mut self, character: char) -> Option<FontInsert> {
        let run = u32::from(character) / 128;
        if self.lacking.contains(&run) {
            return None;
        }
        let draws = |bytes: &[u8], index| {
            let font = FontRef::from_index(bytes, index).ok()?;
            font.outline_glyphs().get(font.charmap().map(character)?)?;
            Some(())
        };
        let mut faces = self.faces.iter();
        let found = faces.find(|it| {
            self.database
                .with_face_data(it.id, draws)
                .flatten()
                .is_some()
        });
        let Some((face, Source::File(path))) = found.map(|it| (it, &it.source)) else {
            self.lacking.insert(run);
            return None;
        };
        if !self.files.contains_key(path) {
            (self.files).insert(path.clone(), Arc::new(std::fs::read(path).ok()?));
        }
        let data = FontData::from_blob(self.files.get(path)?.clone(), face.index);
        let name = format!("{}:{}", path.display(), face.index);
        Some(FontInsert::new(&name, data, Vec::new()))
    }
}

/// Each region writes some characters its own way. Fonts have these words in their names.
fn han_region() -> &'static str {
    let values = ["LC_ALL", "LC_CTYPE", "LANG"].map(|it| std::env::var(it).unwrap_or_default());
    let locale = values.iter().find(|it| !it.is_empty());
    match locale.and_then(|it| it.split('.').next()) {
        Some("ja_JP") => "JP",
        Some("ko_KR") => "KR",
        Some("zh_TW") => "TC",
        Some("zh_HK") => "HK",
        _ => "SC",
    }
}
