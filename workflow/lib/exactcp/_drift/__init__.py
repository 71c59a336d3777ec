"""An alarm for rows that stop being exchangeable."""
