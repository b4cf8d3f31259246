"""Are people who are alike treated alike?"""
