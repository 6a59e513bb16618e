"""Operations on image arrays that every method shares."""
