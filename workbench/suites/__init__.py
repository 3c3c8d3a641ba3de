"""What a cell builds and runs: our sparse cases, or the commands of a user."""
