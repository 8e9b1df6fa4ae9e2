"""One reader a family of files. Each hands over chunks, the rectangles that it decodes in one go."""
