"""Topic models over words: PLSA, LDA and CTM, and their one EM kernel."""
