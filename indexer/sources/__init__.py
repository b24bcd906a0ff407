"""Finding the files that hold memories: walking sources, ignore rules, git history and known stores."""
