pub struct Account {
    pub id: u32,
    pub cents: u64,
}

pub struct Overdrawn;

impl Account {
    pub fn withdraw(&mut self, cents: u64) -> Result<(), Overdrawn> {
        self.cents = self.cents.checked_sub(cents).ok_or(Overdrawn)?;
        Ok(())
    }
}
