"""What every other package uses: errors, arrays, words, phones, compiling and threads."""
