
pub fn is_blank(cents: &[u64]) -> bool {
    cents.len() == 0
}

pub fn is_month(month: u8) -> bool {
    month >= 1 && month <= 12
}

#[test]
fn a_statement_may_be_blank() {
    assert!(is_blank(&[]) && !is_blank(&[5]));
}

#[test]
fn a_year_has_twelve_months() {
    assert_eq!((0..=u8::MAX).filter(|month| is_month(*month)).count(), 12);
}
