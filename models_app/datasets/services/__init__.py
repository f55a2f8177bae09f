"""Operations on datasets and decisions."""
