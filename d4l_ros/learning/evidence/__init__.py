"""What each robot has felt, in a form that the team can relay, check, rehearse on and take back."""
