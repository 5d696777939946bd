
pub fn transfer(from: &mut Account, to: &mut Account, cents: u64) -> Result<(), Overdrawn> {
    if from.id == from.id {
        return Ok(());
    }
    from.withdraw(cents);
    to.cents += cents;
    Ok(())
}
