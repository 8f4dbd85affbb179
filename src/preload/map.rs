//! A hash map from words that are not zero, in pages of its own.

use super::format::mix;
use super::sys;

/// All zeros must be a valid `V`.
pub struct Map<V> {
    slots: *mut (u64, V),
    room: usize,
    count: usize,
}

impl<V: Copy> Map<V> {
    pub const fn new() -> Self {
        Self {
            slots: core::ptr::dangling_mut(),
            room: 0,
            count: 0,
        }
    }

    fn slots(&mut self) -> &mut [(u64, V)] {
        unsafe { core::slice::from_raw_parts_mut(self.slots, self.room) }
    }

    fn home(&self, key: u64) -> usize {
        mix(0, key) as usize & (self.room - 1)
    }

    /// Where the key is, or would go.
    fn place(&mut self, key: u64) -> Option<usize> {
        if self.room == 0 || key == 0 {
            return None;
        }
        let mut at = self.home(key);
        while ![0, key].contains(&self.slots()[at].0) {
            at = (at + 1) & (self.room - 1);
        }
        Some(at)
    }

    pub fn get(&mut self, key: u64) -> Option<V> {
        let at = self.place(key)?;
        let (found, value) = self.slots()[at];
        (found == key).then_some(value)
    }

    /// Returns false if there is no memory for it.
    pub fn insert(&mut self, key: u64, value: V) -> bool {
        if self.count * 2 >= self.room && !self.grow() {
            return false;
        }
        let Some(at) = self.place(key) else {
            return false;
        };
        self.count += usize::from(self.slots()[at].0 == 0);
        self.slots()[at] = (key, value);
        true
    }

    pub fn remove(&mut self, key: u64) -> Option<V> {
        let value = self.get(key)?;
        let (mut hole, mask) = (self.place(key)?, self.room - 1);
        let mut at = (hole + 1) & mask;
        while let slot @ (1.., _) = self.slots()[at] {
            if at.wrapping_sub(self.home(slot.0)) & mask >= at.wrapping_sub(hole) & mask {
                self.slots()[hole] = slot;
                hole = at;
            }
            at = (at + 1) & mask;
        }
        self.slots()[hole].0 = 0;
        self.count -= 1;
        Some(value)
    }

    /// The first pair from `cursor` on that is wanted. After removing it, go on with the same cursor.
    pub fn find(
        &mut self,
        cursor: &mut usize,
        mut is_wanted: impl FnMut(u64, V) -> bool,
    ) -> Option<(u64, V)> {
        loop {
            let &(key, value) = self.slots().get(*cursor)?;
            if key != 0 && is_wanted(key, value) {
                return Some((key, value));
            }
            *cursor += 1;
        }
    }

    pub fn len(&self) -> usize {
        self.count
    }

    pub fn clear(&mut self) {
        if self.room > 0 {
            unsafe { sys::munmap(self.slots.cast(), self.room * size_of::<(u64, V)>()) };
        }
        *self = Self::new();
    }

    fn grow(&mut self) -> bool {
        let room = (self.room * 2).max(256);
        let Some(slots) = sys::pages(room * size_of::<(u64, V)>()) else {
            return false;
        };
        let count = 0;
        let mut old = core::mem::replace(self, Self { slots, room, count });
        for &(key, value) in old.slots().iter().filter(|it| it.0 != 0) {
            self.insert(key, value);
        }
        old.clear();
        true
    }
}
