"""Where properties lie: coordinates, cells of nearby sales, and market areas."""
